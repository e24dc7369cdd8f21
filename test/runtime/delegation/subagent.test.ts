import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { SubagentDepthError } from '../../../src/index.js';
import { TestClock, TIMEOUT } from '../../support/clock.js';
import {
  call,
  event,
  FAULTY_TOOLS,
  never,
  openRuntime,
  provider,
  setUp,
  temporaryFolder,
} from '../../support/runtime.js';
import { calls, eventually, gate, idsIn, parts, recite, subagent, untilState } from '../../support/script.js';

const delegating = (table, config) =>
  setUp(typeof table === 'function' ? table : parts(table), { delegate: true, ...config });
const many = (count, prompt) =>
  Array.from({ length: count }, (_, index) => ({ description: `${index}`, prompt: `${prompt} ${index}` }));
const tokens = ({ inputTokens, outputTokens }) => inputTokens + outputTokens;

describe('in the foreground', () => {
  it("a spawn sees nothing of its parent, and the parent sees the child's answer and none of its steps", async () => {
    const { run, requestsOf, runtime } = await delegating({
      'parent secret': [calls(subagent('child')), recite],
      child: [{ text: 'private musing', ...call('glob', { pattern: 'private-pattern' }) }, 'the answer'],
    });
    const result = await run({ prompt: 'parent secret', persona: 'You are the boss.' });
    expect(result.output).toMatch(/stop_reason="completed">\nthe answer\n/);
    expect(requestsOf('child').map(({ raw }) => /secret|boss/.test(raw))).toEqual([false, false]);
    expect(requestsOf('parent secret')[1].raw).not.toContain('private');
    expect([result.usage.steps, result.treeUsage.steps]).toEqual([2, 4]);
    const [child] = await runtime.listChildren(result.id);
    expect(tokens(result.treeUsage)).toBe(tokens(result.usage) + tokens(child.usage));
    expect((await runtime.history(child.id))[0].descriptor).toMatchObject({
      parentSession: result.id,
      origin: 'model',
      delegationDepth: 2,
      seedLength: 0,
    });
  });

  it('a failure comes back as a tool error, with the partial output', async () => {
    const { run, runtime } = await delegating({
      parent: [calls(subagent('child', { budget: { maxSteps: 1 } })), 'ok'],
      child: [{ text: 'partial', ...call('glob', { pattern: '*' }) }],
    });
    const { result } = (await runtime.history((await run('parent')).id)).find(({ type }) => type === 'tool-result');
    expect(result).toMatchObject({ isError: true, content: expect.stringMatching(/max-steps.*partial/s) });
  });

  it('calls in one step run side by side, with ordinary tools too', async () => {
    const { run } = await delegating(
      {
        parent: [calls(subagent('a'), subagent('b'), { name: 'meet', args: { make: 'p', until: 'b' } }), recite],
        a: [call('meet', { make: 'a', until: 'b' }), 'A'],
        b: [call('meet', { until: 'a' }), call('meet', { make: 'b', until: 'p' }), 'B'],
      },
      { tools: [FAULTY_TOOLS] },
    );
    expect((await run('parent')).output).toMatch(/\nA\n.*\nB\n.*met$/s);
  });

  it('a tree of depth 3 and width 10 finishes at concurrency 1, a branch at a time', async () => {
    const branch = (below) => [
      calls({ name: 'glob', args: { pattern: '*' } }, { name: 'fan_out', args: { tasks: many(10, below) } }),
      'summed',
    ];
    const { run, runtime } = await delegating({ root: branch('middle'), middle: branch('leaf') }, { concurrency: 1 });
    let open = 0;
    let most = 0;
    runtime.on('subagent/start', () => {
      most = Math.max(most, ++open);
    });
    runtime.on('subagent/end', () => open--);
    const { id, stopReason, treeUsage } = await run('root');
    const all = await runtime.listDescendants(id);
    expect([stopReason, all.length, treeUsage.steps]).toEqual(['completed', 110, 122]);
    expect(all.slice(0, 13).map(({ depth }) => depth)).toEqual([2, ...Array(10).fill(3), 2, 3]);
    expect(most).toBeLessThanOrEqual(4);
  });

  it('a thousand waiting parents hold no threads', async () => {
    const release = gate();
    const { runtime } = await delegating(
      { parent: [calls({ name: 'whoami' }, subagent('x', { provider: 'nested' })), recite] },
      { tools: [FAULTY_TOOLS], concurrency: 4, runBudget: { children: 5000 } },
    );
    let waiting = 0;
    const capabilities = { depthLimit: true, sandbox: true };
    runtime.registerProvider(provider('nested', (turn) => turn.wait(++waiting && release.opened), { capabilities }));
    const run = runtime.createRun();
    const parents = await Promise.all(Array.from({ length: 1000 }, () => run.start('spawn', { prompt: 'parent' })));
    await eventually(() => expect(waiting).toBe(1000));
    release.open();
    const results = await Promise.all(parents.map(({ result }) => result));
    expect(new Set(results.map(({ output }) => JSON.parse(output.split('\n')[0]).threadId)).size).toBeLessThanOrEqual(
      12,
    );
  });

  it('twenty results of 200 KB reach the parent shortened, and can be read whole', async () => {
    const long = Array.from({ length: 20_000 }, (_, index) => `${index}`.padEnd(10)).join('');
    let read = '';
    const pageOn = (request) => {
      const [, text, id, offset] = /^<[^>]*>\n(.*?)\n(?:\[Cut.*?\["(.*?)"\], offset (\d+)\.\]\n)?<\//s.exec(
        request.results[0],
      );
      read += text;
      return id ? call('job_output', { subagent_ids: [id], offset: Number(offset) }) : 'read';
    };
    const { run, requestsOf } = await delegating({
      parent: [call('fan_out', { tasks: many(20, 'child') }), pageOn],
      child: [long],
    });
    expect((await run('parent')).output).toBe('read');
    const [first, second] = requestsOf('parent');
    expect(second.results[0].length).toBeLessThanOrEqual(60_000);
    expect(second.raw.length - first.raw.length).toBeLessThan(65_000);
    expect(read).toBe(long);
  });
});

describe('in the background', () => {
  const background = (prompt) => subagent(prompt, { run_in_background: true });

  it('a parent does not end before its children, and their notices together cost one step', async () => {
    const release = gate();
    const { runtime, requestsOf } = await delegating({
      parent: [calls(background('child a'), background('child b')), 'waiting', recite],
      child: [release.step('late')],
    });
    const ended = [];
    runtime.on('subagent/end', ({ depth }) => ended.push(depth));
    const { id, result } = await runtime.start('spawn', { prompt: 'parent' });
    await untilState(runtime, id, 'waiting');
    release.open();
    expect((await result).output.match(/<subagent-settled .*\nlate\n/g)).toHaveLength(2);
    expect([ended, requestsOf('parent').length]).toEqual([[2, 2, 1], 3]);
  });

  it('a result that was collected brings no notice', async () => {
    const { run, requestsOf } = await delegating({
      parent: [
        calls(background('child')),
        (request) => call('job_output', { subagent_ids: idsIn(request), wait: 'all' }),
        recite,
      ],
      child: [async () => eventually(() => expect(requestsOf('parent')).toHaveLength(2)).then(() => 'found')],
    });
    expect((await run('parent')).output).toMatch(/^<subagent-result.*found/s);
    expect(requestsOf('parent').map(({ raw }) => raw.includes('<subagent-settled'))).toEqual([false, false, false]);
  });

  it('job_output shows progress after its timeout, list_agents the state, and job_kill stops the subtree', async () => {
    const { run, runtime, requestsOf } = await delegating({
      parent: [
        calls(background('child')),
        async (request) => {
          await eventually(() => expect(requestsOf('grandchild')).toHaveLength(1));
          await untilState(runtime, idsIn(request)[0], 'waiting');
          return calls(
            { name: 'job_output', args: { subagent_ids: idsIn(request), wait: 'any', timeout_ms: 10 } },
            { name: 'list_agents', args: { scope: 'descendants' } },
          );
        },
        (request) => call('job_kill', { subagent_id: idsIn(request)[0] }),
        'killed',
      ],
      child: [{ text: 'delegating', ...calls(subagent('grandchild')) }],
      grandchild: [() => never],
    });
    const { id, stopReason } = await run('parent');
    const [progress, listed] = requestsOf('parent')[2].results;
    expect(progress).toMatch(/<subagent-progress.*state="waiting".*\ndelegating/);
    expect(JSON.parse(listed).agents.map(({ label, state }) => `${label} ${state}`)).toEqual([
      'child waiting',
      'grandchild running',
    ]);
    expect([stopReason, ...(await runtime.listDescendants(id)).map((each) => each.stopReason)]).toEqual([
      'completed',
      'aborted',
      'aborted',
    ]);
  });

  it('a wakeup report wakes a waiting parent, a quiet one does not, and both come before the notice', async () => {
    const [parentWaits, parentWoke] = [gate(), gate()];
    const { runtime, requestsOf } = await delegating({
      parent: [calls(background('child')), 'waiting', 'noted', recite],
      child: [
        parentWaits.step(call('report', { message: 'quiet one' })),
        call('report', { message: 'loud one', delivery: 'wakeup' }),
        parentWoke.step(call('report', { message: 'last one' })),
        'finished',
      ],
    });
    const { id, result } = await runtime.start('spawn', { prompt: 'parent' });
    await untilState(runtime, id, 'waiting');
    parentWaits.open();
    await eventually(() => expect(requestsOf('parent')).toHaveLength(3));
    parentWoke.open();
    expect(requestsOf('parent')[2].prompt).toMatch(/quiet one.*loud one/s);
    expect((await result).output).toMatch(/^<subagent-report.*last one.*<subagent-settled.*finished/s);
    expect([requestsOf('child')[0].tools.includes('report'), requestsOf('parent')[0].tools.includes('report')]).toEqual(
      [true, false],
    );
  });

  it("a parent's timeout covers its wait, and stops its descendants first", async () => {
    const clock = new TestClock();
    const { runtime, run } = await delegating(
      { parent: [calls(background('child')), 'waiting'], child: [() => never] },
      { clock },
    );
    void event(runtime, 'subagent/progress', ({ state }) => state === 'waiting').then(() => clock.advance(TIMEOUT));
    const ended = [];
    runtime.on('subagent/end', ({ result }) => ended.push(result.stopReason));
    expect(await run({ prompt: 'parent', budget: { timeout: TIMEOUT } })).toMatchObject({ output: 'waiting' });
    expect(ended).toEqual(['aborted', 'timeout']);
  });

  it('a child may not touch its sibling or its parent, and only a direct parent may send', async () => {
    const ids = {};
    const known = () => eventually(() => expect(Object.keys(ids)).toHaveLength(4));
    const tried = gate();
    const { runtime, requestsOf } = await delegating({
      parent: [
        calls(subagent('nosy', { continuable: true }), subagent('victim', { continuable: true })),
        () => known().then(() => call('send_message', { subagent_id: ids.grandchild, message: 'hi' })),
        'done',
      ],
      victim: [calls(subagent('grandchild', { continuable: true })), tried.step('ok')],
      nosy: [
        () =>
          known().then(() =>
            calls(
              ...['job_kill', 'interrupt_agent'].flatMap((name) =>
                [ids.victim, ids.parent].map((subagent_id) => ({ name, args: { subagent_id } })),
              ),
            ),
          ),
        () => tried.open() ?? 'ok',
      ],
    });
    runtime.on('subagent/start', ({ label, id }) => Object.assign(ids, { [label]: id }));
    expect(await (await runtime.start('spawn', { prompt: 'parent' })).result).toMatchObject({
      stopReason: 'completed',
    });
    expect(requestsOf('nosy')[1].results).toEqual(Array(4).fill(expect.stringContaining('not one of your subagents')));
    expect(requestsOf('parent')[2].raw).toContain('Only its direct parent');
  });
});

describe('limits', () => {
  it('when every child starts five more, depth and the cap on children both hold', async () => {
    const breed = ({ step }) => (step === 0 ? call('fan_out', { tasks: many(5, 'more') }) : 'done');
    const { runtime, model } = await delegating(breed, { concurrency: 4 });
    const count = async (budget, maxDepth) => {
      const { id, result } = await runtime.createRun({ budget }).start('spawn', { prompt: 'x', maxDepth });
      expect((await result).stopReason).toBe('completed');
      return (await runtime.listDescendants(id)).length;
    };
    expect([await count({}), await count({}, 2), await count({ children: 12 }, 50)]).toEqual([30, 5, 12]);
    expect(model.requests.flatMap(({ results }) => results).join()).toMatch(
      /pass maxDepth \(3\).*runBudget\.children/s,
    );
  });

  it('a subtree never outspends its root, which keeps back enough to sum up', async () => {
    const { run, runtime } = await delegating({
      root: [call('fan_out', { tasks: many(8, 'spender') }), 'the summary'],
      spender: [
        ({ maxTokens }) => ({
          text: 'word '.repeat(Math.min(600, Math.floor(maxTokens * 0.7))),
          ...call('glob', { pattern: '*' }),
        }),
      ],
    });
    const result = await run({ prompt: 'root', budget: { tokens: 80_000 } });
    expect(result).toMatchObject({ stopReason: 'completed', output: 'the summary' });
    expect(tokens(result.treeUsage)).toSatisfy((spent) => spent > 64_000 && spent <= 80_000 * 1.01);
    const children = await runtime.listChildren(result.id);
    expect(children.map(({ stopReason }) => stopReason)).toEqual(Array(8).fill('token-budget'));
    expect(tokens(result.treeUsage)).toBe([result, ...children].reduce((sum, { usage }) => sum + tokens(usage), 0));
  });

  it("a child's budget, tools, sandbox and folder are never wider than allowed", async () => {
    const { run, runtime, requestsOf, cwd } = await delegating(
      {
        parent: [
          calls(
            subagent('child', { budget: { maxSteps: 50, tokens: 90_000 }, cwd: 'sub' }),
            ...['..', '.offshoot', '/'].map((cwd) => subagent('out', { cwd })),
          ),
          'ok',
        ],
      },
      { sandbox: 'workspace-write', budget: { maxSteps: 5 } },
    );
    mkdirSync(join(cwd, 'sub'));
    const { id } = await run({ prompt: 'parent', sandbox: 'read-only', toolFilter: { deny: ['grep'] } });
    const [child, ...others] = await runtime.listChildren(id);
    expect((await runtime.history(child.id))[0].descriptor).toMatchObject({
      budget: { maxSteps: 5, tokens: 90_000 },
      cwd: join(cwd, 'sub'),
    });
    expect(requestsOf('child')[0].tools.filter((name) => /file|grep|glob|bash/.test(name))).toEqual([
      'read_file',
      'glob',
    ]);
    expect(others).toEqual([]);
    expect(requestsOf('parent')[1].results.slice(1)).toEqual(
      Array(3).fill(expect.stringContaining('inside your own folder')),
    );
  });

  it('a locked folder may be chosen only for a child that cannot write', async () => {
    const cwd = temporaryFolder();
    mkdirSync(join(cwd, 'agents'));
    const { run } = await delegating(
      { parent: [calls(subagent('child', { cwd: 'agents' })), recite] },
      { sandbox: 'workspace-write', agents: ['agents'], cwd },
    );
    expect((await run('parent')).output).toContain('protected');
    expect((await run({ prompt: 'parent', sandbox: 'read-only' })).output).toContain('child done');
  });

  it('a provider that cannot keep to what a child inherits is refused', async () => {
    const { run, runtime } = await delegating({ parent: [calls(subagent('x', { provider: 'loose' })), recite] });
    runtime.registerProvider(provider('loose', async () => {}, { capabilities: { depthLimit: true } }));
    expect((await run('parent')).output).toContain('does not support sandbox');
  });

  it('so is one whose fallback cannot', async () => {
    const providers = { main: { type: 'spawn', fallback: ['loose'] }, loose: { type: 'acp', command: 'agent' } };
    const { run } = await delegating({ parent: [calls(subagent('x', { provider: 'main' })), recite] }, { providers });
    expect((await run('parent')).output).toMatch(/"loose".*(does not support|cannot)/);
  });

  it('an Offshoot inside a child inherits its depth and policy', async () => {
    const policy = { sandbox: 'read-only', toolFilter: { deny: ['grep'] }, delegate: true, maxDepth: 3 };
    const { config } = await setUp(() => 'ok', { sandbox: 'full-access', maxDepth: 9 });
    vi.stubEnv('OFFSHOOT_PARENT', JSON.stringify({ depth: 2, policy }));
    expect((await openRuntime(config)).plan({ prompt: 'x' }).policy).toEqual({ ...policy, delegate: false });
    vi.stubEnv('OFFSHOOT_PARENT', JSON.stringify({ depth: 3, policy }));
    await expect((await openRuntime(config)).start('spawn', { prompt: 'x' })).rejects.toBeInstanceOf(
      SubagentDepthError,
    );
  });
});

it("the subagent tool's choices follow the registry, and say who inherits context", async () => {
  const { run, runtime, model } = await delegating({});
  const remove = runtime.registerProvider(provider('mine', async () => {}, { description: 'My own' }));
  await run('with');
  remove();
  await run('without');
  const [first, second] = model.requests.map(
    ({ body }) => body.tools.find((tool) => tool.function.name === 'subagent').function,
  );
  expect(first.description).toMatch(/fork: sees your finished turns.*mine: My own; sees only its prompt/s);
  expect([first, second].map(({ parameters }) => parameters.properties.provider.enum.includes('mine'))).toEqual([
    true,
    false,
  ]);
});

it('events can be scoped to one parent', async () => {
  const release = gate();
  const { runtime } = await delegating({ parent: [release.step(calls(subagent('child'))), 'ok'] });
  const [mine, other] = await Promise.all([1, 2].map(() => runtime.start('spawn', { prompt: 'parent' })));
  const seen = [];
  runtime.on('subagent/end', ({ parentId }) => seen.push(parentId), { parent: mine.id });
  const started = event(runtime, 'subagent/start', ({ parentId }) => parentId === other.id);
  release.open();
  await Promise.all([mine.result, other.result]);
  expect([seen, (await started).run]).toEqual([[mine.id], other.run]);
});

it('a restart does not lower the depth of a child, whatever the config then allows', async () => {
  const { runtime, config, run, requestsOf } = await delegating(
    {
      lead: [calls(subagent('middle', { continuable: true })), 'ok'],
      middle: ['ready', calls(subagent('too deep')), recite],
    },
    { maxDepth: 2 },
  );
  const [middle] = await runtime.listChildren((await run('lead')).id);
  await runtime.suspend();

  const again = await openRuntime({ ...config, maxDepth: 9 });
  const { output } = await (await again.followup(middle.id, 'go on')).result;
  expect([output, requestsOf('too deep')]).toEqual([expect.stringContaining('maxDepth (2)'), []]);
});
