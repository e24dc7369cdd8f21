import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { toEnvironment } from '../../../src/process/outer.js';
import { TestClock } from '../../support/clock.js';
import { call, collect, event, never, openRuntime, provider, setUp, tasks } from '../../support/runtime.js';
import { calls, eventually, parts, recite, subagent } from '../../support/script.js';
import OBJECTS from './tools.mjs';

const MODULE = fileURLToPath(new URL('./tools.mjs', import.meta.url));

const effects = (cwd) => (existsSync(join(cwd, 'effects.log')) ? readFileSync(join(cwd, 'effects.log'), 'utf8') : '');
const use = (name, amount) => ({ name, args: { amount } });
const thenRecite = (first) => (request) => (request.step === 0 ? first : recite(request));
const open = (runtime, count = 1) =>
  eventually(async () => {
    const questions = await runtime.questions();
    expect(questions).toHaveLength(count);
    return questions;
  });

it('a reduce waits for a task that was already waiting for a person when the run was resumed', async () => {
  let quick = never;
  const script = (request) => {
    if (request.firstPrompt.startsWith('Sum up')) return request.firstPrompt;
    return request.firstPrompt === 'slow' ? thenRecite(calls(use('refund', 500)))(request) : quick;
  };
  const { runtime, config } = await setUp(script, { tools: OBJECTS });
  const { run } = await runtime.submit([{ prompt: 'slow' }, { prompt: 'quick' }], { reduce: 'Sum up' });
  const first = collect(runtime.resume(run));
  const [question] = await open(runtime);
  await Promise.all([runtime.suspend(), first]);
  quick = 'at once';

  const later = await openRuntime(config);
  const results = later.resume(run);
  await results.next();
  // A reduce that did not wait would begin before this has ended.
  await collect(later.fanOut([{ prompt: 'other' }], { reduce: 'Sum up' }));
  const begun = await later.history(`${run}-2`);
  expect(begun.map(({ type }) => type)).toEqual(['descriptor', 'input']);
  await later.answer(question.id, { allow: true });
  const { output } = (await collect(results)).find(({ reduced }) => reduced);
  expect(output).toMatch(/refund of 500 done.*at once/s);
});

describe.each([
  ['a module', [MODULE]],
  ['an object', OBJECTS],
])('a tool of %s', (_, tools) => {
  it('runs once it is allowed, and no call of its step runs before', async () => {
    const { runtime, cwd, model } = await setUp(thenRecite(calls(use('note', 1), use('refund', '500'))), { tools });
    const asked = event(runtime, 'subagent/question');
    const child = await runtime.start(undefined, { prompt: 'x' });
    const { question, id } = await asked;
    expect(question).toMatchObject({ tool: 'refund', arguments: { amount: '500' }, children: [id], run: child.run });
    expect(await runtime.questions(child.run)).toEqual([question]);
    expect(effects(cwd)).toBe('');
    await runtime.answer(question.id, { allow: true });
    expect(await child.result).toMatchObject({ stopReason: 'completed', output: 'note of 1 done\nrefund of 500 done' });
    expect(effects(cwd)).toBe('note 1\nrefund 500\n');
    expect(model.requests).toHaveLength(2);
    expect(await runtime.questions()).toEqual([]);
  });

  it('asks nobody about a call that needs no approval, or that it cannot judge', async () => {
    const step = calls(use('refund', 5), use('refund', -1), use('erase', 'much'));
    const { run, cwd } = await setUp(thenRecite(step), { tools });
    expect((await run('x')).output).toMatch(/^refund of 5 done\n.*No rule for that\.\n.*do not match the schema/);
    expect(effects(cwd)).toBe('refund 5\n');
  });

  it('tells the model why a call was refused, and runs the others', async () => {
    const { runtime, cwd } = await setUp(thenRecite(calls(use('erase', 1), use('erase', 2))), { tools });
    const child = await runtime.start(undefined, { prompt: 'x' });
    const [first, second] = await open(runtime, 2);
    await runtime.answer(first.id, { allow: false, reason: 'Keep the first.' });
    await runtime.answer(second.id, { allow: true });
    expect(await child.result).toMatchObject({
      output: expect.stringMatching(/The user refused this call: Keep the first\.\nerase of 2 done$/),
      deniedCalls: 1,
    });
    expect(effects(cwd)).toBe('erase 2\n');
  });
});

describe('a child that waits for a person', () => {
  const ERASES = thenRecite(calls(use('erase', 1)));

  it('holds no slot, and status says what it waits for', async () => {
    const { runtime } = await setUp(parts({ task: [calls(use('erase', 1)), recite] }), {
      tools: [MODULE],
      concurrency: 1,
    });
    const { run } = await runtime.submit([...tasks(3), { prompt: 'other' }]);
    const results = runtime.resume(run);
    expect((await results.next()).value).toMatchObject({ output: 'other done' });
    const [first] = await open(runtime, 3);
    expect(await runtime.status(run)).toMatchObject({
      state: 'running',
      running: 0,
      queued: 3,
      awaiting: { approval: 3 },
    });
    await runtime.answer(first.id, { allow: true, always: true });
    expect((await collect(results)).map(({ output }) => output)).toEqual(Array(3).fill('erase of 1 done'));
  });

  it.each(['close', 'suspend'])('outlives a %s, and is answered while no process has its run', async (end) => {
    const { runtime, config, cwd, model } = await setUp(ERASES, { tools: [MODULE] });
    const child = await runtime.start(undefined, { prompt: 'x' });
    const [{ id }] = await open(runtime);
    await runtime[end]();
    expect(await child.result).toMatchObject({
      suspended: true,
      diagnostic: expect.stringContaining('waits for a person'),
    });

    const next = await openRuntime(config);
    expect(await next.runs({ unfinished: true })).toMatchObject([{ run: child.run, state: 'suspended' }]);
    await next.answer(id, { allow: true });
    expect(effects(cwd)).toBe('');
    expect(await collect(next.resume(child.run))).toMatchObject([{ output: 'erase of 1 done' }]);
    expect([effects(cwd), model.requests.length]).toEqual(['erase 1\n', 2]);
    expect(await next.runs({ unfinished: true })).toEqual([]);
  });

  it('is left as it was by a process that lacks its tool', async () => {
    const { runtime, config, cwd } = await setUp(ERASES, { tools: OBJECTS });
    const { run } = await runtime.start(undefined, { prompt: 'x' });
    const [{ id }] = await open(runtime);
    await runtime.close();
    const stranger = await openRuntime({ ...config, tools: [] });
    await stranger.answer(id, { allow: true });
    await expect(collect(stranger.resume(run))).rejects.toThrow('belongs to the program');
    expect(await collect((await openRuntime(config)).resume(run))).toMatchObject([{ output: 'erase of 1 done' }]);
    expect(effects(cwd)).toBe('erase 1\n');
  });

  it('goes on when another process answers, after a resume that found it waiting', async () => {
    const { runtime, config } = await setUp(ERASES, { tools: [MODULE] });
    const { run } = await runtime.start(undefined, { prompt: 'x' });
    const [{ id }] = await open(runtime);
    await runtime.pause(run);
    const results = collect(runtime.resume(run));
    await eventually(async () => expect((await runtime.status(run)).state).toBe('running'));
    await (await openRuntime({ cwd: config.cwd })).answer(id, { allow: true });
    expect(await results).toMatchObject([{ output: 'erase of 1 done' }]);
  });

  it("stops its own clock and its parent's", async () => {
    const clock = new TestClock();
    const script = parts({
      top: [calls(subagent('below', { budget: { timeout: '1m' } })), recite],
      below: [calls(use('erase', 1)), recite],
    });
    const { runtime } = await setUp(script, { tools: [MODULE], delegate: true, clock });
    const child = await runtime.start(undefined, { prompt: 'top', budget: { timeout: '1m' } });
    const [{ id }] = await open(runtime);
    await eventually(async () => expect((await runtime.history(child.id)).at(-1)).toMatchObject({ state: 'queued' }));
    clock.advance(5 * 3_600_000);
    await runtime.answer(id, { allow: true });
    const result = await child.result;
    expect(result).toMatchObject({ stopReason: 'completed', output: expect.stringContaining('erase of 1 done') });
    expect(result.durationMs).toBeLessThan(60_000);
  });

  it.each([
    ['kill', (runtime, child) => runtime.kill(child.id)],
    ["its run's kill", (runtime, child) => runtime.kill(child.run)],
    ['its signal', (_runtime, _child, controller) => controller.abort()],
  ])('is ended by %s, and its question goes', async (_, stop) => {
    const { runtime, cwd } = await setUp(ERASES, { tools: [MODULE] });
    const controller = new AbortController();
    const parked = event(runtime, 'subagent/end');
    const child = await runtime.start(undefined, { prompt: 'x', signal: controller.signal });
    const [{ id }] = await open(runtime);
    await parked;
    await stop(runtime, child, controller);
    expect(await child.result).toMatchObject({ stopReason: 'aborted' });
    expect(await runtime.questions()).toEqual([]);
    await expect(runtime.answer(id, { allow: true })).rejects.toThrow('Nobody waits');
    expect(effects(cwd)).toBe('');
  });

  it('is streamed by events(), from before the call', async () => {
    const { runtime } = await setUp(thenRecite({ text: 'Erasing.', ...calls(use('erase', 1)) }), { tools: [MODULE] });
    const child = await runtime.start(undefined, { prompt: 'x' });
    const read = async (answers) => {
      const seen = [];
      for await (const each of child.events()) {
        if (each.type === 'question' && answers) await runtime.answer(each.question.id, { allow: true });
        if (each.type !== 'state' && each.type !== 'usage') seen.push(each.text ?? each.type);
      }
      return seen;
    };
    const early = read(false);
    await open(runtime);
    const all = ['step', 'Erasing.', 'tool-call', 'question', 'tool-result', 'step', 'erase of 1 done', 'end'];
    expect(await Promise.all([early, read(true)])).toEqual([all, all]);
    expect(await read(false)).toEqual(all);
  });
});

describe('approve', () => {
  it("covers a built-in tool by pattern, in a child's children too, and widens nothing", async () => {
    const write = (path) => call('write_file', { path, content: 'x' });
    const script = parts({ top: [calls(subagent('below')), recite], below: [write('a'), write('../b'), recite] });
    const { runtime, cwd } = await setUp(script, { approve: 'write*', sandbox: 'workspace-write', delegate: true });
    const child = await runtime.start(undefined, { prompt: 'top' });
    const [question] = await open(runtime);
    expect(existsSync(join(cwd, 'a'))).toBe(false);
    await runtime.answer(question.id, { allow: true, always: true });
    expect((await child.result).output).toContain('outside the working folder');
    expect(existsSync(join(cwd, 'a'))).toBe(true);
  });

  it('leaves structured output alone', async () => {
    const { run } = await setUp(() => call('structured_output', { n: 1 }), { approve: ['*'] });
    expect((await run({ prompt: 'x', outputSchema: { type: 'object' } })).structured).toEqual({ n: 1 });
  });

  it('lets no model run a command as a check', async () => {
    const script = parts({ top: [calls(subagent('below', { check: 'touch ran' })), recite] });
    const { run } = await setUp(script, { approve: ['bash'], delegate: true });
    expect((await run('top')).output).toContain('the user must allow each');
  });

  it('refuses a name that no tool has, and a provider that cannot honour it', async () => {
    await expect(openRuntime({ approve: ['bsah'] })).rejects.toThrow(/approve: .*"bsah".*bash/);
    for (const [config, what] of [
      [{ approve: ['bash'] }, 'approve'],
      [{ ask: true }, 'ask'],
    ]) {
      const runtime = await openRuntime(config);
      runtime.registerProvider(provider('mine', async () => ({})));
      expect(() => runtime.plan({ prompt: 'x', provider: 'mine' })).toThrow(`does not support ${what}`);
    }
  });

  it('takes one answer, of the right kind, and none from inside a subagent', async () => {
    const { runtime, config } = await setUp(thenRecite(calls(use('erase', 1))), { tools: [MODULE] });
    await runtime.start(undefined, { prompt: 'x' });
    const [{ id }] = await open(runtime);
    await expect(runtime.answer(id, 'yes')).rejects.toThrow('allow it or deny it');
    await expect(runtime.answer('q1', 'yes')).rejects.toThrow('no question');
    const policy = { sandbox: 'read-only', toolFilter: {}, delegate: false, maxDepth: 3 };
    vi.stubEnv(...Object.entries(toEnvironment({ depth: 1, policy }))[0]);
    await expect((await openRuntime(config)).answer(id, { allow: true })).rejects.toThrow('cannot speak for the user');
    await runtime.answer(id, { allow: false });
    await runtime.answer(id, { allow: false });
    await expect(runtime.answer(id, { allow: true })).rejects.toThrow('answered already, and that stands: denied');
  });

  it('runs exactly the calls that were allowed, in whatever order the answers come', async () => {
    const { runtime, cwd } = await setUp(
      (request) => (request.step === 0 ? calls(...JSON.parse(request.prompt).map((n) => use('erase', n))) : 'done'),
      { tools: [MODULE] },
    );
    let made = 0;
    const decision = fc.record({ allow: fc.boolean(), order: fc.nat() });
    const property = fc.asyncProperty(
      fc.array(fc.array(decision, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 4 }),
      async (plan) => {
        const before = effects(cwd).length;
        const children = plan.map((steps) => steps.map((each) => ({ ...each, amount: ++made })));
        const results = collect(
          runtime.fanOut(children.map((each) => ({ prompt: JSON.stringify(each.map(({ amount }) => amount)) }))),
        );
        const questions = await open(runtime, children.flat().length);
        for (const { allow, amount } of children.flat().sort((a, b) => a.order - b.order))
          await runtime.answer(questions.find((each) => each.arguments.amount === amount).id, { allow });
        await results;
        const allowed = children.flat().flatMap(({ allow, amount }) => (allow ? `erase ${amount}` : []));
        expect(effects(cwd).slice(before).split('\n').filter(Boolean).sort()).toEqual(allowed.sort());
      },
    );
    await fc.assert(property, { seed: 32, numRuns: 6 });
  });
});

describe('ask_user', () => {
  const asks = (question) => thenRecite(call('ask_user', { question }));

  it('is offered only with ask', async () => {
    const { run, model } = await setUp(asks('Which?'));
    expect((await run('x')).output).toContain('no tool named');
    expect(model.requests[0].system).toContain('nobody can answer');
  });

  it('shows equal questions once, and gives later askers the stored answer', async () => {
    const script = (request) =>
      asks(request.firstPrompt.endsWith('1') ? ' Which  currency? ' : 'Which currency?')(request);
    const { runtime, model } = await setUp(script, { ask: true });
    const run = runtime.createRun();
    const results = collect(run.fanOut(tasks(200, { toolFilter: { allow: [] } })));
    await eventually(async () => expect((await runtime.questions())[0]?.children).toHaveLength(200));
    const [{ id }] = await open(runtime);
    await runtime.answer(id, 'Euros');
    expect((await results).map(({ output }) => output)).toEqual(Array(200).fill('Euros'));
    expect((await (await run.start(undefined, { prompt: 'late' })).result).output).toBe('Euros');
    expect(model.requests[0].system).not.toContain('nobody can answer');

    await runtime.start(undefined, { prompt: 'another run' });
    await open(runtime);
  });

  it('works for a provider that keeps its process, and gives up its slot meanwhile', async () => {
    const runtime = await openRuntime({ ask: true, concurrency: 1 });
    const start = async (turn) => ({
      output: (await turn.serve('ask_user', { question: turn.prompt }, { maxResultBytes: 1000 })).content,
    });
    runtime.registerProvider(provider('agent', start, { capabilities: { ask: true } }));
    const results = collect(runtime.fanOut(tasks(2, { provider: 'agent' })));
    const [first, second] = await open(runtime, 2);
    await runtime.answer(second.id, { allow: false });
    await runtime.answer(first.id, 'This one');
    expect((await results).map(({ output }) => output)).toEqual(['This one', 'Denied: The user gave no answer.']);
  });
});

it('a named run reuses a task whose call was allowed, but none that rests on a refusal or an answer', async () => {
  const script = parts({
    allowed: [calls(use('erase', 1)), recite],
    denied: [calls(use('erase', 2)), recite],
    asked: [call('ask_user', { question: 'Which?' }), recite],
  });
  const { runtime } = await setUp(script, { tools: [MODULE], ask: true });
  runtime.on('subagent/question', ({ question, label }) =>
    runtime.answer(question.id, label === 'asked' ? 'This' : { allow: label === 'allowed' }),
  );
  const once = async () => {
    const { run } = await runtime.submit(
      ['allowed', 'denied', 'asked'].map((prompt) => ({ prompt })),
      { name: 'n' },
    );
    return (await collect(runtime.resume(run))).map(({ reused }) => reused);
  };
  expect([await once(), await once()]).toEqual([
    [undefined, undefined, undefined],
    [true, undefined, undefined],
  ]);
});
