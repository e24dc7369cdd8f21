import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { deferred } from '../../src/util/deferred.js';
import { TestClock, TIMEOUT } from '../support/clock.js';
import { call, FAULTY_TOOLS, setUp } from '../support/runtime.js';

// Two cores make one host. With more, a crowd would be spread too thin to count as one.
vi.mock('node:os', async (original) => ({ ...(await original()), availableParallelism: () => 2 }));

const LOAD = { tags: ['load'] };
const WAIT = { timeout: 60_000, interval: 20 };
const obey = ({ prompt, results }) => results[0] ?? { calls: [JSON.parse(prompt)] };
const task = (name, args, budget) => ({ prompt: JSON.stringify({ name, args }), budget });

/** Starts siblings that are inside a tool, and in the middle of a model call, when the fault strikes. */
async function amongSiblings(fault, { inTool = 2 } = {}) {
  let finish;
  const until = new Promise((resolve) => {
    finish = resolve;
  });
  const clock = new TestClock();
  const { run, cwd, runtime, requestsOf } = await setUp(
    (request) => (request.prompt === 'think' ? { text: 'thought', until } : obey(request)),
    { tools: [FAULTY_TOOLS], clock },
  );
  const names = Array.from({ length: inTool }, (_, index) => `in-${index}`);
  const siblings = [run('think'), ...names.map((make) => run(task('meet', { make, until: 'go' })))];
  await vi.waitFor(
    () =>
      expect([requestsOf('think').length, ...names.map((name) => existsSync(join(cwd, name)))]).not.toContainEqual(
        expect.toSatisfy((seen) => !seen),
      ),
    WAIT,
  );
  const result = await run(fault(cwd, clock));
  writeFileSync(join(cwd, 'go'), '');
  finish();
  const outputs = (await Promise.all(siblings)).map(({ stopReason, output }) => `${stopReason} ${output}`);
  expect(outputs).toEqual(['completed thought', ...names.map(() => 'completed met')]);
  await runtime.close();
  return { result, cwd };
}

function fifo(cwd) {
  execFileSync('mkfifo', [join(cwd, 'fifo')]);
  return join(cwd, 'fifo');
}

describe('a tool that never returns', () => {
  /** Its time runs out once it has been entered. */
  function stuck(cwd, clock, args) {
    void vi.waitFor(() => statSync(join(cwd, 'entered')), WAIT).then(() => clock.advance(TIMEOUT));
    return task('fault', { ...args, make: 'entered' }, { timeout: TIMEOUT });
  }

  it.each(['spin', 'regex', 'hang', 'execSync', 'fifoSync', 'fifo'])(
    'by %s gives timeout, and its siblings complete',
    async (kind) => {
      const { result } = await amongSiblings((cwd, clock) =>
        stuck(cwd, clock, { kind, path: kind.startsWith('fifo') && fifo(cwd) }),
      );
      expect(result.stopReason).toBe('timeout');
    },
  );

  it("and fills libuv's pool does not hang a sibling's file calls", LOAD, async () => {
    const { run, cwd } = await setUp(obey, { tools: [FAULTY_TOOLS], files: { 'plain.txt': 'text' } });
    const controller = new AbortController();
    const calls = [{ name: 'fault', args: { kind: 'fifo', path: fifo(cwd), times: 40 } }];
    const clogger = run({ prompt: JSON.stringify(calls[0]), signal: controller.signal });
    // Whichever of these comes after the pool is full would hang with it.
    for (let round = 0; round < 5; round++) {
      expect(await run(task('fault', { kind: 'fifo', path: join(cwd, 'plain.txt') }))).toMatchObject({
        output: '["text"]',
      });
    }
    controller.abort();
    expect(await clogger).toMatchObject({ stopReason: 'aborted' });
  });

  it('has its host killed once the others have left it', LOAD, async () => {
    const clock = new TestClock();
    const { run, cwd } = await setUp(obey, { tools: [FAULTY_TOOLS], clock });
    const { pid } = JSON.parse((await run(task('whoami'))).output);
    await run(stuck(cwd, clock, { kind: 'execSync' }));
    await vi.waitFor(() => expect(existsSync(`/proc/${pid}`)).toBe(false), WAIT);
    expect(await run(task('meet', {}))).toMatchObject({ output: 'met' });
  });
});

describe('a tool that crashes', () => {
  async function expectCrash(kind, cause) {
    const { result } = await amongSiblings(() => task('fault', { kind }, { memoryMb: 64 }));
    expect(result).toMatchObject({ stopReason: 'crashed', diagnostic: expect.stringMatching(cause) });
  }

  it.each([
    ['exit', /exit code 3/],
    ['signal', /SIGKILL/],
    ['abortHost', /SIGABRT/],
    ['killHost', /SIGKILL/],
    ['objects', /memory limit of 64 MB/],
  ])('by %s gives crashed with the cause, and its siblings complete', expectCrash);

  it.each(['array', 'map', 'parse', 'split'])(
    'by a huge %s passes its memory limit, and its siblings complete',
    LOAD,
    (kind) => expectCrash(kind, /memory limit of 64 MB/),
  );

  it('as the lone suspect is crashed at once, even if it may not run twice', async () => {
    const { result } = await amongSiblings(() => task('unsafe_fault', { kind: 'abortHost' }), { inTool: 0 });
    expect(result).toMatchObject({ stopReason: 'crashed', usage: { steps: 1 } });
  });

  it.each(['buffers', 'buffersSync'])('by hoarding %s is stopped near its limit', LOAD, async (kind) => {
    const { result, cwd } = await amongSiblings((cwd) =>
      task('unsafe_fault', { kind, path: join(cwd, 'held') }, { memoryMb: 200 }),
    );
    expect(result).toMatchObject({ stopReason: 'crashed', diagnostic: expect.stringContaining('budget.memoryMb') });
    expect(statSync(join(cwd, 'held')).size * 8).toSatisfy((mb) => mb > 150 && mb < 1500);
  });

  it('by hoarding is told apart from a sibling that only spins', LOAD, async () => {
    const { run, cwd } = await setUp(obey, { tools: [FAULTY_TOOLS] });
    const controller = new AbortController();
    const spinner = run({
      ...task('unsafe_fault', { kind: 'spin', path: join(cwd, 'spinning') }, { memoryMb: 32 }),
      signal: controller.signal,
    });
    await vi.waitFor(() => statSync(join(cwd, 'spinning')), WAIT);
    expect(await run(task('unsafe_fault', { kind: 'buffersSync' }, { memoryMb: 300 }))).toMatchObject({
      stopReason: 'crashed',
    });
    controller.abort();
    expect(await spinner).toMatchObject({ stopReason: 'aborted' });
  });

  it.each(['busy', 'blocked'])(
    'is not a small one that is %s while its siblings grow within their limits',
    LOAD,
    async (kind) => {
      const { run, cwd } = await setUp(obey, { tools: [FAULTY_TOOLS] });
      const [path, until] = [join(cwd, 'kept'), join(cwd, 'go')];
      const quiet = run(task('unsafe_fault', { kind, until, make: 'entered' }, { memoryMb: 128 }));
      await vi.waitFor(() => statSync(join(cwd, 'entered')), WAIT);
      const siblings = [];
      for (const count of [1, 2, 3, 4]) {
        siblings.push(run(task('unsafe_fault', { kind: 'keep', mb: 200, path, until })));
        await vi.waitFor(() => expect(statSync(path).size).toBe(count), WAIT);
      }
      // The watch has had its say once it has caught a true hoarder, which is the last to grow.
      expect(await run(task('unsafe_fault', { kind: 'buffers' }, { memoryMb: 300 }))).toMatchObject({
        stopReason: 'crashed',
      });
      writeFileSync(until, '');
      expect((await Promise.all([quiet, ...siblings])).map(({ output }) => output)).toEqual([
        'done',
        ...Array(4).fill('200'),
      ]);
    },
  );

  it('is not one that only makes garbage', LOAD, async () => {
    const { run } = await setUp(obey, { tools: [FAULTY_TOOLS] });
    expect(await run(task('fault', { kind: 'garbage' }, { memoryMb: 48 }))).toMatchObject({ stopReason: 'completed' });
  });
});

it('after its host is killed, a call that may not run twice is not run again, and the model is told', async () => {
  const { run, cwd, model } = await setUp(
    ({ step, results }) => [call('whoami'), call('effect', { line: 'once', until: 'never' })][step] ?? results[0],
    { tools: [FAULTY_TOOLS] },
  );
  const result = run('x');
  await vi.waitFor(() => expect(statSync(join(cwd, 'effects.log')).size).toBeGreaterThan(0), WAIT);
  process.kill(JSON.parse(model.requests[1].results[0]).pid, 'SIGKILL');
  expect(await result).toMatchObject({
    stopReason: 'completed',
    output: expect.stringContaining('may or may not'),
    usage: { steps: 3 },
  });
  expect(readFileSync(join(cwd, 'effects.log'), 'utf8')).toBe('once\n');
});

it(
  'loses no result when a host dies with a crowd in flight, and gives none of them a host of its own',
  LOAD,
  async () => {
    const [thinking, inTool] = [2000, 20];
    const { promise: until, resolve: finish } = deferred();
    const answer = ({ prompt, step, results }) => {
      if (prompt.startsWith('think')) return { text: prompt, until };
      return [call('whoami'), call('meet', { make: prompt, until: 'go' }), call('whoami')][step] ?? results[0];
    };
    const { runtime, cwd, model } = await setUp(answer, { tools: [FAULTY_TOOLS], concurrency: thinking + inTool });
    const prompts = (kind, length) => Array.from({ length }, (_, index) => `${kind}-${index}`);
    const tasks = [...prompts('tool', inTool), ...prompts('think', thinking)].map((prompt) => ({ prompt }));
    const results = [];
    const ended = (async () => {
      for await (const result of runtime.fanOut(tasks)) results[result.index] = result;
    })();
    await vi.waitFor(() => {
      expect(model.requests).toHaveLength(thinking + 2 * inTool);
      for (const prompt of prompts('tool', inTool)) statSync(join(cwd, prompt));
    }, WAIT);
    const pidsIn = (texts) => new Set(texts.map((text) => JSON.parse(text).pid));
    const killed = pidsIn(model.requests.flatMap((request) => request.results));
    for (const pid of killed) process.kill(pid, 'SIGKILL');
    writeFileSync(join(cwd, 'go'), '');
    finish();
    await ended;

    expect(results.slice(inTool).map(({ output }) => output)).toEqual(prompts('think', thinking));
    expect(results.filter(({ stopReason }) => stopReason !== 'completed')).toEqual([]);
    const nextHosts = pidsIn(results.slice(0, inTool).map(({ output }) => output));
    expect([killed.size, nextHosts.size]).toEqual([1, 1]);
  },
);
