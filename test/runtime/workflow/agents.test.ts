import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { call, collect, event, never, openRuntime, provider } from '../../support/runtime.js';
import { eventually, gate, parts, recite } from '../../support/script.js';
import { commitAll, echo, scriptOf, setUpWorkflow } from '../../support/workflow.js';

const each = (items) => `parallel(${JSON.stringify(items)}.map((item) => () => agent(item)))`;

describe('a workflow is a child', () => {
  it('with its agents under it, by phase, at concurrency 1', async () => {
    const { flow, runtime } = await setUpWorkflow(echo, { concurrency: 1 });
    const lines = [];
    runtime.on('subagent/log', ({ text }) => lines.push(text));
    const result = await flow(
      `phase('Find'); const found = await ${each(['a', 'b'])}; log('found', found)
       return { sum: await agent(found.join() + args.n, { phase: 'Sum' }), spent: budget.spent() }`,
      { args: { n: 1 } },
    );
    expect(result).toMatchObject({
      ...{ stopReason: 'completed', provider: 'workflow', label: 'test', output: JSON.stringify(result.value) },
      value: { sum: '<<a>,<b>1>', spent: result.treeUsage.outputTokens },
      agents: { total: 3, reused: 0, lost: 0 },
      usage: { steps: 0, inputTokens: 0, outputTokens: 0 },
      treeUsage: { steps: 3 },
    });
    expect(lines).toEqual(['found ["<a>","<b>"]']);
    expect((await runtime.listChildren(result.id)).map(({ phase }) => phase)).toEqual(['Find', 'Find', 'Sum']);
    expect((await runtime.status(result.run)).phases).toMatchObject([
      { title: 'Find', agents: 2, done: 2 },
      { title: 'Sum', agents: 1, done: 1 },
    ]);
  });

  it('that is killed with its agents, while one killed agent is only a null', async () => {
    const { runtime } = await setUpWorkflow(() => never);
    const started = (label) => event(runtime, 'subagent/start', (child) => child.label === label);
    const [a, second] = [started('a'), started('after null')];
    const { id, result } = await runtime.workflow(scriptOf('await agent("after " + await agent("a"))'));
    await runtime.kill((await a).id);
    await second;
    await runtime.kill(id);
    expect(await result).toMatchObject({ stopReason: 'aborted', agents: { total: 2, lost: 0 } });
    expect((await runtime.listChildren(id)).map(({ stopReason }) => stopReason)).toEqual(['aborted', 'aborted']);
  });

  it('that stops an agent that it never awaited', async () => {
    const { flow, runtime } = await setUpWorkflow(({ prompt }) => (prompt === 'slow' ? never : 'quick'));
    const { id, stopReason, value } = await flow('agent("slow"); return agent("b")');
    expect([stopReason, value]).toEqual(['error', null]);
    expect((await runtime.listChildren(id)).map((child) => child.stopReason)).toEqual(['aborted', 'completed']);
  });

  it('with more agents than are let in at once', async () => {
    const { flow, runtime } = await setUpWorkflow(echo, { defaultProvider: 'own', runBudget: { children: 1200 } });
    runtime.registerProvider(
      provider('own', async ({ prompt }) => ({ output: prompt }), {
        capabilities: { sandbox: true, depthLimit: true },
      }),
    );
    const { value, agents, diagnostic } = await flow('return pipeline([...Array(1201).keys()], (n) => agent("n" + n))');
    expect(value).toEqual([...Array.from({ length: 1200 }, (_, n) => `n${n}`), null]);
    expect([agents.lost, diagnostic]).toEqual([1, expect.stringContaining('all 1200 of its subagents')]);
  });

  it('of a model or a client, through the workflow tool', async () => {
    const script = scriptOf('return [await agent(args.word)]');
    const model = parts({ lead: [call('workflow', { script, args: '{"word":"a"}' }), recite] });
    const { run, runtime, cwd } = await setUpWorkflow(model, { delegate: true });
    expect((await run('lead')).output).toMatch(/stop_reason="completed">\n\["a done"\]/);

    writeFileSync(join(cwd, 's.js'), script);
    const client = await runtime.attach();
    expect((await client.call('workflow', { scriptPath: 's.js', args: { word: 'b' } })).content).toContain(
      '["b done"]',
    );
    expect(await client.call('workflow', { script: 'x' })).toMatchObject({ isError: true });
  });

  it("which gives way to a user's tool of that name", async () => {
    const tools = [{ name: 'workflow', description: 'Mine.', execute: () => 'mine' }];
    const { run } = await setUpWorkflow(parts({ lead: [call('workflow'), recite] }), { delegate: true, tools });
    expect((await run('lead')).output).toBe('mine');
  });

  it('but not of a model that may start no subagent', async () => {
    const { run, model } = await setUpWorkflow(echo, { delegate: true });
    await run({ prompt: 'a', toolFilter: { deny: ['subagent', 'fan_out'] } });
    expect(model.requests[0].tools).not.toContain('workflow');
  });
});

it('says once where a throw was dropped, in parallel, pipeline or a timer', async () => {
  const { flow } = await setUpWorkflow();
  const { value, notes } =
    await flow(`setTimeout(() => { throw 'late' }); await new Promise((done) => setTimeout(done, 5))
    await parallel([() => { throw new Error('no') }])
    return pipeline([1, 2], (n) => n.a.b)`);
  expect(value).toEqual([null, null]);
  expect(notes).toEqual(
    [/timer.*line 2: late/, /parallel.*line 3: Error: no/, /pipeline.*line 4: TypeError/].map((text) =>
      expect.stringMatching(text),
    ),
  );
});

describe('options', () => {
  it.each([{ provider: 'spawn' }, { model: 'other' }])('of the workflow itself do not include %j', async (options) => {
    const { flow } = await setUpWorkflow();
    await expect(flow('return 1', options)).rejects.toThrow(`no option "${Object.keys(options)}"`);
  });

  it('says once what it ignores, and which model stands in', async () => {
    const { flow, model, config } = await setUpWorkflow();
    const body = `for (const model of ['haiku', 'haiku', 'claude-x']) await agent('a', { model, stallMs: 1, context: 1 })`;
    expect((await flow(body)).notes).toEqual(
      ['"stallMs"', '"context"', '"haiku", so the default', '"claude-x"'].map((text) => expect.stringContaining(text)),
    );
    const models = { ...config.models, haiku: { ...config.models.default, model: 'small' } };
    await (await (await openRuntime({ ...config, models })).workflow(scriptOf(body))).result;
    expect(model.requests.map(({ body }) => body.model)).toEqual(['mock', 'mock', 'mock', 'small', 'small', 'mock']);
  });

  it("follows routes by label, and takes the user's agent before a built-in one", async () => {
    const { config, model, cwd } = await setUpWorkflow();
    mkdirSync(join(cwd, 'agents'));
    writeFileSync(join(cwd, 'agents/Plan.md'), '---\nname: Plan\ndescription: Mine\n---\nMy own planner.');
    const runtime = await openRuntime({
      ...config,
      sandbox: 'workspace-write',
      agents: ['agents'],
      models: { ...config.models, other: { ...config.models.default, model: 'other' } },
      providers: { checker: { type: 'spawn', model: 'other' } },
      routes: [{ label: 'verify:*', provider: 'checker' }],
    });
    const body = `for (const options of [{ label: 'verify:1', model: 'opus' }, { agentType: 'kit:Plan' }, { agentType: 'Explore' }]) await agent('a', options)`;
    await (await runtime.workflow(scriptOf(body))).result;
    const [routed, own, explorer] = model.requests;
    expect([routed.body.model, own.system]).toEqual(['other', expect.stringContaining('My own planner.')]);
    expect([own, explorer].map(({ tools }) => tools.includes('write_file'))).toEqual([true, false]);
  });

  it('checks, picks among candidates and lands branches, and a named run does none of it again', async () => {
    const { flow, cwd, asked } = await setUpWorkflow(
      ({ firstPrompt, step }) => (step === 0 ? call('write_file', { path: firstPrompt, content: 'x' }) : 'done'),
      { sandbox: 'workspace-write', files: { kept: '' } },
    );
    const git = commitAll(cwd);
    const body = `const results = await parallel([['a', 1], ['b', 2]].map(([file, bestOf]) => () =>
        agent.result(file, { isolation: 'worktree', check: 'test -f ' + file, bestOf })))
      return [results.map(({ branch, check }) => [typeof branch, check.passed]), (await merge(results, { into: 'landed' })).map(({ status }) => status)]`;
    const value = [Array(2).fill(['string', true]), ['merged', 'merged']];
    expect(await flow(body, { name: 'n' })).toMatchObject({ stopReason: 'completed', value });
    expect(git('ls-tree', '--name-only', 'landed')).toBe('a\nb\nkept\n');
    asked();
    expect([(await flow(body, { name: 'n' })).value, asked()]).toEqual([value, []]);
  });
});

it('says how to land the branches that a script left, and that lands them', async () => {
  const { flow, runtime, cwd } = await setUpWorkflow(
    parts({ edit: [call('write_file', { path: 'new', content: 'x' }), 'done'] }),
    { sandbox: 'workspace-write', files: { kept: '' } },
  );
  commitAll(cwd);
  const { run, notes } = await flow('await agent("read"); await agent("edit", { isolation: "worktree" })');
  expect(notes).toEqual([expect.stringContaining(`offshoot merge ${run}`)]);
  expect(await runtime.merge(run, { into: 'landed' })).toMatchObject([{ label: 'edit', status: 'merged' }]);
});

describe('lost agents', () => {
  it('to a cap are in the result, and a retry pays only for those', async () => {
    const { flow, runtime, asked } = await setUpWorkflow(
      ({ prompt }) => ({ text: prompt, usage: { input: 3000, output: 10 } }),
      { concurrency: 1 },
    );
    const result = await flow(`return ${each(['a', 'b', 'c', 'd'])}`, { runBudget: { tokens: 7000 } });
    expect(result).toMatchObject({ stopReason: 'token-budget', value: ['a', 'b', null, null], agents: { lost: 2 } });
    asked();
    const retried = await collect(runtime.resume(result.run, { retry: ['token-budget'], runBudget: { tokens: 1e6 } }));
    expect(retried).toMatchObject([{ stopReason: 'completed', value: ['a', 'b', 'c', 'd'], agents: { lost: 0 } }]);
    expect(asked().sort()).toEqual(['c', 'd']);
  });

  it('to a backend are named before the throw that followed', async () => {
    const { flow } = await setUpWorkflow(() => ({ status: 400, error: 'Bad day.' }));
    expect((await flow('(await agent("a")).length')).diagnostic).toMatch(
      /lost 1 of its 1 .*Bad day.*line 2: TypeError/,
    );
  });

  it.each([
    ['needs a price', { model: 'haiku' }],
    ['needs a git repository', { isolation: 'worktree' }],
    ['does not support outputSchema', { provider: 'plain', schema: { type: 'object' } }],
  ])('count where only some cannot run: %s', async (cause, options) => {
    const { config } = await setUpWorkflow();
    const haiku = config.models.default;
    const runtime = await openRuntime({
      ...config,
      models: { haiku, default: { ...haiku, price: { input: 1, output: 1 } } },
    });
    const capabilities = { sandbox: true, depthLimit: true };
    runtime.registerProvider(provider('plain', async () => ({ output: '' }), { capabilities }));
    const script = scriptOf('return parallel([() => agent("a"), () => agent("b", args)])');
    const { result } = await runtime.workflow(script, { args: options, runBudget: options.model && { cost: 5 } });
    expect(await result).toMatchObject({
      ...{ stopReason: 'error', value: ['<a>', null], agents: { lost: 1 } },
      diagnostic: expect.stringContaining(cause),
    });
  });

  it('to empty replies give what they give in Claude Code', async () => {
    const { flow } = await setUpWorkflow(() => '');
    const body = `return [await agent('a'), await agent('b', { schema: { type: 'object' } }).catch(() => 'threw')]`;
    expect(await flow(body)).toMatchObject({ stopReason: 'error', value: ['', 'threw'] });
  });

  it('to a config with no model count, but a mistake of the script does not', async () => {
    const { flow } = await setUpWorkflow();
    expect(await flow('return parallel([() => agent("a", { agentType: "x" })])')).toMatchObject({
      stopReason: 'completed',
      notes: [expect.stringContaining('Unknown agent')],
    });
    const { result } = await (await openRuntime()).workflow(scriptOf(`return ${each(['a'])}`));
    expect(await result).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining('No model is') });
  });
});

describe('never paying twice', () => {
  /** Its last prompts depend on the order in which the first agents end. */
  const IN_ORDER = `const seen = []
    await pipeline(['a', 'b', 'c'], (item) => agent(item), (answer) => seen.push(answer))
    return agent('last ' + await agent('sum ' + seen.join('')))`;

  /** Lets the agents end as c, b, a. */
  async function backwards(last) {
    const made = await setUpWorkflow(async ({ prompt }) => {
      await ended[{ a: 'b', b: 'c' }[prompt]];
      return prompt.startsWith('last') ? last(prompt) : prompt;
    });
    const endOf = (label) => event(made.runtime, 'subagent/end', (child) => child.label === label);
    const ended = { b: endOf('b'), c: endOf('c') };
    return made;
  }

  it('a resume gives the script its answers in their first order', async () => {
    const held = gate();
    const { runtime, config, model, asked } = await backwards((prompt) => held.opened.then(() => prompt));
    const { run } = await runtime.workflow(scriptOf(IN_ORDER));
    await eventually(() => expect(model.requests).toHaveLength(5));
    await runtime.suspend();
    asked();
    held.open();
    expect(await collect((await openRuntime(config)).resume(run))).toMatchObject([{ value: 'last sum cba' }]);
    expect(asked()).toEqual(['last sum cba']);
  });

  it('so does a named run', async () => {
    const { flow, asked } = await backwards((prompt) => prompt);
    await flow(IN_ORDER, { name: 'n' });
    asked();
    for (const _ of [1, 2])
      expect(await flow(IN_ORDER, { name: 'n' })).toMatchObject({ value: 'last sum cba', agents: { reused: 5 } });
    expect(asked()).toEqual([]);
  });

  it('an edited script pays for the calls that changed, and identical calls stay separate samples', async () => {
    let samples = 0;
    const { flow, asked } = await setUpWorkflow(({ prompt }) => `${prompt}${samples++}`, { concurrency: 1 });
    expect((await flow(`return ${each(['v', 'v', 'a'])}`, { name: 'n' })).value).toEqual(['v0', 'v1', 'a2']);
    const edited = `phase('New'); return ${each(['b', 'a', 'v', 'v', 'v'])}`;
    expect((await flow(edited, { name: 'n', args: 1 })).value).toEqual(['b3', 'a2', 'v0', 'v1', 'v4']);
    asked();
    await flow(edited, { name: 'n', fresh: true });
    expect(asked()).toHaveLength(5);
  });

  it('an edit to a saved script is no change to the folder that its checks ran in', async () => {
    const { runtime, cwd, asked } = await setUpWorkflow();
    mkdirSync(join(cwd, '.claude/workflows'), { recursive: true });
    for (const last of ['b', 'c']) {
      writeFileSync(
        join(cwd, '.claude/workflows/s.js'),
        scriptOf(`await agent('a', { check: 'true' }); await agent('${last}')`),
      );
      await (await runtime.workflow({ name: 'test' }, { name: 'n' })).result;
    }
    expect(asked()).toEqual(['a', 'b', 'c']);
  });

  it('an agent is done again once a file that it read has changed, and no other is', async () => {
    const { flow, cwd, asked } = await setUpWorkflow(
      ({ firstPrompt, results }) => results[0] ?? call('read_file', { path: firstPrompt }),
      { files: { a: 'one', b: 'two' } },
    );
    await flow(`return ${each(['a', 'b'])}`, { name: 'n' });
    asked();
    writeFileSync(join(cwd, 'b'), 'three');
    expect((await flow(`return ${each(['a', 'b'])}`, { name: 'n' })).value[1]).toContain('three');
    expect(asked()).toEqual(['b', 'b']);
  });
});

it('a dry run gives made-up answers that fit, and stores and asks nothing', async () => {
  const { runtime, model, cwd } = await setUpWorkflow();
  const schema = {
    type: 'object',
    properties: { bugs: { type: 'array', items: { enum: ['x', 'y', 'z'] }, minItems: 3 } },
  };
  const body = `phase('Find'); const { bugs } = await agent('a', { schema: args })
    phase('Verify'); await pipeline(bugs, (bug) => agent(bug, { model: 'opus' })); return bugs`;
  expect(await runtime.planWorkflow(scriptOf(body), { args: schema })).toEqual({
    ...{ name: 'test', agents: 4, value: ['x', 'y', 'z'], diagnostic: null },
    notes: [expect.stringContaining('"opus"')],
    phases: [
      { title: 'Find', agents: 1, backends: ['spawn mock'] },
      { title: 'Verify', agents: 3, backends: ['spawn mock'] },
    ],
  });
  expect((await runtime.planWorkflow(scriptOf('for (;;) await agent("a")'))).diagnostic).toContain('all 1000');
  expect([model.requests, existsSync(join(cwd, '.offshoot'))]).toEqual([[], false]);
});
