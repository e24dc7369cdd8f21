import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readStore } from '../../../src/store/reader.js';
import { call, collect, never, openRuntime, provider, setUp, tasks } from '../../support/runtime.js';
import { calls, eventually, gate, parts, recite, subagent } from '../../support/script.js';

const fork = (more) => calls(subagent('forked', { provider: 'fork', ...more }));
const texts = ({ body }) =>
  body.messages
    .filter(({ role }) => role !== 'system')
    .map(({ role, content }) => (role === 'tool' ? 'tool' : content || 'call'));

async function secondTurn(forkWith, config) {
  const steps = ['first answer', call('glob', { pattern: '*' }), fork(forkWith)];
  const script = (request) =>
    request.prompt.endsWith('forked') ? 'from the fork' : (steps[request.step] ?? recite(request));
  const context = await setUp(script, { delegate: true, ...config });
  const { childId, result } = await context.runtime.startContinuable('spawn', {
    prompt: 'first turn',
    persona: 'A persona.',
  });
  await result;
  const second = await (await context.runtime.followup(childId, 'open turn')).result;
  return { ...context, second, forked: context.model.requests.find(({ prompt }) => prompt.endsWith('forked')) };
}

it("holds its parent's finished turns, and not the open one", async () => {
  const { forked, second } = await secondTurn();
  expect(texts(forked)).toEqual(['first turn', 'first answer', 'forked']);
  expect(second.output).toContain('from the fork');
});

it("with inherit: steps, also holds the open turn's finished steps, but not the call that made it", async () => {
  const { forked } = await secondTurn({ inherit: 'steps' });
  expect(texts(forked)).toEqual(['first turn', 'first answer', 'open turn', 'call', 'tool', 'forked']);
});

it.each(['openai-chat', 'anthropic'])('begins with the same bytes as its parent on %s', async (api) => {
  const { forked, model } = await secondTurn(undefined, { model: { api } });
  const upToItsOwn = (raw, text) =>
    raw.slice(0, raw.lastIndexOf(text)).replaceAll(',"cache_control":{"type":"ephemeral"}', '');
  expect(upToItsOwn(forked.raw, 'forked')).toBe(upToItsOwn(model.requests[1].raw, 'open turn'));
  expect(forked.system).toContain('A persona.');
});

it('is a tool error that names the choices when there is nothing to inherit', async () => {
  const { run } = await setUp((request) => (request.step === 0 ? fork() : recite(request)), { delegate: true });
  expect((await run('x')).output).toMatch(/inherit: "steps".*"spawn"/);
});

it('that says nothing has empty output, and a fork of it inherits all the way up', async () => {
  const { run, model, runtime } = await setUp(({ prompt }) => (/^silent|empty/.test(prompt) ? '' : `${prompt}!`));
  const parent = await run('root');
  const silent = await run({ prompt: 'silent', parent: parent.id });
  expect(silent).toMatchObject({ provider: 'fork', stopReason: 'error', output: '' });
  const last = await run({ prompt: 'last', parent: silent.id });
  expect(model.requests.at(-1).raw).toMatch(/root!.*silent.*last/);
  expect((await runtime.listDescendants(parent.id)).map(({ id, depth }) => [id, depth])).toEqual([
    [silent.id, 2],
    [last.id, 3],
  ]);
  await expect(run({ prompt: 'x', parent: last.id })).rejects.toMatchObject({
    code: 'DEPTH_EXCEEDED',
    name: 'SubagentDepthError',
  });
});

it('starts empty from a parent with no finished turn, and dies with it', async () => {
  const { runtime, model } = await setUp(() => ({ then: 'hang' }));
  const parent = await runtime.start('spawn', { prompt: 'unfinished' });
  const forked = await runtime.start('fork', { prompt: 'forked', parent: parent.id });
  await expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(2);
  expect(texts(model.requests.find(({ prompt }) => prompt === 'forked'))).toEqual(['forked']);
  await runtime.kill(parent.id);
  expect(await forked.result).toMatchObject({ stopReason: 'aborted' });
});

it.each(['parent', 'history'])('a hundred of one 1 MB %s grow the store by less than 1 MB', async (source) => {
  const big = 'long text '.repeat(100_000);
  const { run, runtime, config, cwd, model } = await setUp(({ raw }) => `${raw.length > 1_000_000}`, {
    concurrency: 4,
  });
  const history = [
    { role: 'user', content: big },
    { role: 'assistant', content: 'read' },
  ];
  const from = source === 'parent' ? { parent: (await run(big)).id } : { history };
  await run({ prompt: 'first', ...from });
  await runtime.close();
  const size = () => {
    const store = readStore(join(cwd, '.offshoot'));
    store.db.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    store.close();
    return statSync(join(cwd, '.offshoot', 'store.db')).size;
  };
  const before = size();
  const again = await openRuntime(config);
  again.on('subagent/end', () => model.requests.splice(0));
  expect((await collect(again.fanOut(tasks(100, from)))).map(({ output }) => output)).toEqual(Array(100).fill('true'));
  await again.close();
  expect(size() - before).toBeLessThan(1_000_000);
});

describe('that a program makes', () => {
  const costly = () => ({ text: 'ok', usage: { input: 1000, output: 0 } });
  const reasons = (results) => results.map(({ stopReason }) => stopReason);

  it.each([
    ["its parent's cap", { budget: { tokens: 4000 } }, {}],
    ["the cap of its parent's run", {}, { budget: { tokens: 4000 } }],
  ])('spends from %s, with its own forks and after a restart', async (_, task, run) => {
    const { runtime, config, model } = await setUp(costly, { maxDepth: 5 });
    const parent = await runtime.createRun(run).startContinuable('spawn', { prompt: 'parent', ...task });
    await parent.result;
    const first = await (await runtime.start('fork', { prompt: 'first', parent: parent.id })).result;
    await (await runtime.start('fork', { prompt: 'second', parent: first.id })).result;
    await runtime.close();

    const later = await openRuntime(config);
    const forks = await collect(later.fanOut(tasks(5, { parent: first.id })));
    expect(reasons(forks).sort()).toEqual(['completed', ...Array(4).fill('token-budget')]);
    expect(await (await later.followup(parent.id, 'more')).result).toMatchObject({ stopReason: 'token-budget' });
    expect(model.requests).toHaveLength(4);
  });

  it("takes no step while another process keeps its parent's cap, and is free of a parent with none", async () => {
    const { run, config } = await setUp(costly);
    const parents = [await run({ prompt: 'capped', budget: { tokens: 1e6 } }), await run('free')];
    const other = await openRuntime(config);
    expect(await collect(other.fanOut(parents.map(({ id }) => ({ prompt: 'x', parent: id }))))).toMatchObject([
      { stopReason: 'error', diagnostic: expect.stringContaining('another process'), usage: { steps: 0 } },
      { stopReason: 'completed' },
    ]);
  });

  it('inherits the turns that another process has added since the last fork', async () => {
    const { run, runtime, config, model } = await setUp(({ prompt }) => `${prompt}!`);
    const { id } = await run({ prompt: 'one', continuable: true });
    const other = await openRuntime(config);
    other.plan({ prompt: 'x', parent: id });
    await (await runtime.followup(id, 'two')).result;
    await (await other.start('fork', { prompt: 'forked', parent: id })).result;
    expect(texts(model.requests.at(-1))).toEqual(['one', 'one!', 'two', 'two!', 'forked']);
  });

  it("is refused with no price, under its parent's cost cap", async () => {
    const { run, runtime } = await setUp(costly, { model: { price: { input: 1, output: 1 } } });
    runtime.registerProvider(
      provider('unpriced', async () => {}, { capabilities: { depthLimit: true, sandbox: true } }),
    );
    const { id } = await run({ prompt: 'parent', budget: { cost: 1 } });
    await expect(runtime.start('unpriced', { prompt: 'x', parent: id })).rejects.toThrow('needs a price');
  });

  it('is stopped when its parent is', async () => {
    const failure = gate();
    const { runtime, requestsOf } = await setUp(
      parts({ parent: [failure.step({ status: 400 })], forked: [() => never] }),
    );
    const parent = await runtime.start('spawn', { prompt: 'parent' });
    const forked = await runtime.start('fork', { prompt: 'forked', parent: parent.id });
    await eventually(() => expect(requestsOf('forked')).toHaveLength(1));
    failure.open();
    expect(reasons([await parent.result, await forked.result])).toEqual(['error', 'aborted']);
  });
});
