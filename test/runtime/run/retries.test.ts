import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { addUsage, NO_USAGE } from '../../../src/contract/usage.js';
import { TestClock, TIMEOUT } from '../../support/clock.js';
import { call, collect, event, FAULTY_TOOLS, never, setUp } from '../../support/runtime.js';
import { calls, eventually, parts, recite, subagent } from '../../support/script.js';
import { git } from '../../support/workspace.js';

const effects = (cwd) => readFileSync(join(cwd, 'effects.log'), 'utf8').trim().split('\n').sort();
const once = (first, then) => {
  let tries = 0;
  return (request) => (tries++ === 0 ? first : typeof then === 'function' ? then(request) : then);
};

describe('a retry goes on from the log', () => {
  it.each([
    ['error', { status: 401 }],
    ['max-tokens', { text: 'half an ans', finish: 'length' }],
    ['timeout', { text: 'half an ans', then: 'hang' }],
  ])('after %s, with the request that failed, and its result counts every attempt', async (reason, failure) => {
    const clock = new TestClock();
    const script = parts({ x: [call('effect', { line: 'sent' }), once(failure, 'whole')] });
    const { runtime, model, cwd } = await setUp(script, { tools: [FAULTY_TOOLS], clock });
    if (reason === 'timeout')
      void event(runtime, 'subagent/progress', ({ text }) => text).then(() => clock.advance(TIMEOUT));
    const { run } = await runtime.submit([{ prompt: 'x', budget: { timeout: TIMEOUT } }]);
    expect(await collect(runtime.resume(run))).toMatchObject([{ stopReason: reason }]);

    const [result] = await collect(runtime.resume(run, { retry: [reason] }));
    expect(result).toMatchObject({ stopReason: 'completed', output: 'whole', attempts: { length: 2 } });
    expect([model.requests.length, model.requests[2].raw, effects(cwd)]).toEqual([3, model.requests[1].raw, ['sent']]);
    const spent = (await runtime.history(result.id)).flatMap(({ usage }) => usage ?? []).reduce(addUsage, NO_USAGE);
    expect([result.usage, result.treeUsage]).toEqual([spent, spent]);
  });

  it('with a child that failed while its parent was writing a reply that was then cut off', async () => {
    const clock = new TestClock();
    const script = parts({
      root: [calls(subagent('below', { run_in_background: true })), once({ text: 'half', then: 'hang' }, 'whole')],
      below: [once({ status: 400 }, 'mended')],
    });
    const { runtime } = await setUp(script, { delegate: true, clock });
    const { run } = await runtime.submit([{ prompt: 'root', budget: { timeout: TIMEOUT } }]);
    const seen = [event(runtime, 'subagent/end'), event(runtime, 'subagent/progress', ({ text }) => text === 'half')];
    void Promise.all(seen).then(() => clock.advance(TIMEOUT));
    await collect(runtime.resume(run));
    const [{ id }] = await collect(runtime.resume(run, { retry: ['timeout'] }));
    expect(await runtime.listChildren(id)).toMatchObject([{ stopReason: 'completed' }]);
  });

  it('with the messages that a child had not read when it was stopped with its parent', async () => {
    const clock = new TestClock();
    const send = ({ results }) => call('send_message', { ...JSON.parse(results[0]), message: 'later' });
    const script = parts({
      root: [calls(subagent('below', { continuable: true })), send, 'done'],
      below: [once(never, 'first'), 'second'],
    });
    const { runtime, requestsOf } = await setUp(script, { delegate: true, clock });
    const { run } = await runtime.submit([{ prompt: 'root', budget: { timeout: TIMEOUT } }]);
    const first = collect(runtime.resume(run));
    await eventually(() => expect([requestsOf('root').length, requestsOf('below').length]).toEqual([3, 1]));
    clock.advance(TIMEOUT);
    await first;
    await collect(runtime.resume(run, { retry: ['timeout'] }));
    expect(requestsOf('below').map(({ prompt }) => prompt)).toEqual(['below', 'below', 'later']);
  });

  it.each([false, true])('with the children that were cut off with it (background: %s)', async (run_in_background) => {
    const clock = new TestClock();
    const script = parts({
      root: [
        calls(subagent('quick', { run_in_background }), subagent('slow', { run_in_background })),
        (request) => `${request.raw.match(/quick done|slow at last|aborted/g)}`,
      ],
      slow: [call('effect', { line: 'sent' }), once(never, 'slow at last')],
    });
    const { runtime, requestsOf, cwd } = await setUp(script, { tools: [FAULTY_TOOLS], delegate: true, clock });
    const { run } = await runtime.submit([{ prompt: 'root', budget: { timeout: TIMEOUT } }]);
    const quick = event(runtime, 'subagent/end', ({ label }) => label === 'quick');
    const waiting = event(runtime, 'subagent/progress', ({ state }) => state === 'waiting');
    const first = collect(runtime.resume(run));
    await Promise.all([quick, waiting, eventually(() => expect(requestsOf('slow')).toHaveLength(2))]);
    clock.advance(TIMEOUT);
    expect(await first).toMatchObject([{ stopReason: 'timeout' }]);

    const [result] = await collect(runtime.resume(run, { retry: ['timeout'] }));
    expect(result).toMatchObject({ stopReason: 'completed', output: 'quick done,slow at last' });
    expect([requestsOf('quick').length, requestsOf('slow').map(({ step }) => step)]).toEqual([1, [0, 1, 1]]);
    expect(effects(cwd)).toEqual(['sent']);
    const children = await runtime.listDescendants(result.id);
    expect(result.treeUsage).toEqual([result, ...children].map(({ usage }) => usage).reduce(addUsage));
  });
});

describe('in a worktree', () => {
  const write = (path) => call('write_file', { path, content: path });
  async function scene(script) {
    const made = await setUp(script, { sandbox: 'workspace-write', files: { 'a.txt': 'a' } });
    git(made.cwd, 'init');
    git(made.cwd, 'add', 'a.txt');
    git(made.cwd, 'commit', '-m', 'start');
    return made;
  }
  const filesOf = ({ artifacts }) => artifacts.flatMap(({ path }) => path ?? []).sort();

  it.each([
    [false, ['first']],
    [true, ['second']],
  ])('with restart: %s, the branch ends with %j', async (restart, files) => {
    const { runtime } = await scene(
      parts({ x: [once(write('first'), write('second')), once({ status: 401 }, recite)] }),
    );
    const { run } = await runtime.submit([{ prompt: 'x', isolation: 'worktree' }]);
    await collect(runtime.resume(run));
    expect((await collect(runtime.resume(run, { retry: ['error'], restart }))).map(filesOf)).toEqual([files]);
  });

  it("a restart keeps the edits of a child's earlier turns", async () => {
    const steps = [write('turn-1'), 'ok', once(write('dropped'), write('turn-2')), once({ status: 401 }, 'ok')];
    const { runtime, run, cwd } = await scene(parts({ x: steps }));
    const { id } = await run({ prompt: 'x', isolation: 'worktree', continuable: true });
    expect(filesOf(await (await runtime.followup(id, 'more')).result)).toEqual(['dropped', 'turn-1']);
    const ended = event(runtime, 'subagent/end');
    await runtime.retry(id, { restart: true });
    expect([filesOf((await ended).result), existsSync(join(cwd, 'turn-1'))]).toEqual([['turn-1', 'turn-2'], false]);
  });
});
