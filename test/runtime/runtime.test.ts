import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, vi } from 'vitest';
import { SubagentError } from '../../src/index.js';
import { TestClock } from '../support/clock.js';
import {
  call,
  collect,
  event,
  never,
  openRuntime,
  provider,
  setUp,
  tasks,
  temporaryFolder,
} from '../support/runtime.js';
import { gate } from '../support/script.js';

const echo = provider('echo', async ({ prompt }) => ({ output: prompt }));
const stuck = provider(
  'stuck',
  ({ signal }) => new Promise((resolve) => signal.addEventListener('abort', () => resolve())),
);

async function withProviders(config, ...providers) {
  const runtime = await openRuntime({ defaultProvider: providers[0].name, ...config });
  for (const each of providers) runtime.registerProvider(each);
  return runtime;
}

describe('start', () => {
  it('runs a child through tools to one structured result', async () => {
    const { runtime, run } = await setUp(
      ({ results }) =>
        results.length === 0
          ? { ...call('read_file', { path: 'a.txt' }), usage: { input: 100, output: 10 } }
          : { text: `It says ${results[0]}`, usage: { input: 120, output: 5, cached: 100 } },
      { files: { 'a.txt': 'hello' }, model: { price: { input: 1, output: 2, cachedInput: 0.1 } } },
    );
    const result = await run({ prompt: 'read it', label: 'reader' });
    const usage = { steps: 2, inputTokens: 220, outputTokens: 15, cachedTokens: 100, cost: 0.00016, estimated: false };
    expect(result).toMatchObject({
      index: 0,
      label: 'reader',
      provider: 'spawn',
      stopReason: 'completed',
      usage,
      treeUsage: usage,
    });
    expect(result).toMatchObject({
      output: expect.stringContaining('hello'),
      structured: null,
      artifacts: [],
      diagnostic: null,
    });
    const types = (await runtime.history(result.id)).map(({ type }) => type);
    expect(types).toEqual(['descriptor', 'input', 'state', 'reply', 'tool-result', 'reply', 'result']);
  });

  it.each([
    [{ prompt: ' ' }, 'INVALID_REQUEST', /prompt/],
    [{ prompt: 'x', budgit: {} }, 'INVALID_REQUEST', /"budgit".*"budget"/],
    [{ prompt: 'x', budget: { maxSteps: 0 } }, 'INVALID_REQUEST', /budget.maxSteps/],
    [{ prompt: 'x', budget: { timeout: '90' } }, 'INVALID_REQUEST', /unit/],
    [{ prompt: 'x', budget: { cost: 1 } }, 'INVALID_REQUEST', /needs a price/],
    [{ prompt: 'x', provider: 'spwan' }, 'NO_PROVIDER', /"spawn"/],
    [{ prompt: 'x', model: 'other' }, 'INVALID_REQUEST', /Unknown model/],
    [{ prompt: 'x', agent: 'nobody' }, 'INVALID_REQUEST', /Unknown agent/],
    [{ prompt: 'x', cwd: 'nowhere' }, 'INVALID_REQUEST', /not a folder/],
    [{ prompt: 'x', toolFilter: { deny: ['read_fil'] } }, 'INVALID_REQUEST', /"read_file"/],
    [{ prompt: 'x', outputSchema: { type: 'array' } }, 'INVALID_REQUEST', /object/],
    [{ prompt: 'x', outputSchema: { type: 'object', required: 3 } }, 'INVALID_REQUEST', /outputSchema/],
    [{ prompt: 'x', sandbox: 'full-access' }, 'UNAUTHORIZED', /wider/],
    [{ prompt: 'x', provider: 'spawn', history: [] }, 'UNSUPPORTED_CAPABILITY', /fork/],
  ])('refuses %j before any child exists', async (task, code, message) => {
    const { runtime, model, cwd } = await setUp(() => 'ok');
    const error = await runtime.start(undefined, task).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SubagentError);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(model.requests).toEqual([]);
    expect(statSync(join(cwd, '.offshoot'), { throwIfNoEntry: false })).toBeUndefined();
  });

  it('makes no model call for a signal that had already aborted', async () => {
    const { run, model } = await setUp(() => 'ok');
    expect(await run({ prompt: 'x', signal: AbortSignal.abort() })).toMatchObject({ stopReason: 'aborted' });
    expect(model.requests).toEqual([]);
  });

  it('works in a folder whose name happens to be a password', async () => {
    vi.stubEnv('MOCK_KEY', 'postgres');
    const { run, cwd } = await setUp(({ results }) => results[0] ?? call('read_file', { path: 'notes.txt' }), {
      model: { apiKeyEnv: 'MOCK_KEY' },
    });
    mkdirSync(join(cwd, 'postgres'));
    writeFileSync(join(cwd, 'postgres', 'notes.txt'), 'found it');
    expect((await run({ prompt: 'go', cwd: 'postgres' })).output).toContain('found it');
  });

  it('keeps a key out of the store, the result and the next request', async () => {
    vi.stubEnv('MOCK_KEY', 'sk-very-secret-value');
    const { run, runtime, model, cwd } = await setUp(
      ({ step }) => (step === 0 ? call('read_file', { path: 'notes.txt' }) : 'I saw sk-very-secret-value'),
      { model: { apiKeyEnv: 'MOCK_KEY' }, files: { 'notes.txt': 'key: sk-very-secret-value' } },
    );
    expect(
      (await run({ prompt: `${'go '.repeat(15)}sk-very-secret-value`, persona: 'Guard sk-very-secret-value' })).output,
    ).toBe('I saw [redacted]');
    expect(model.requests[1].headers.authorization).toBe('Bearer sk-very-secret-value');
    expect(model.requests[1].raw).not.toContain('sk-very');
    await runtime.close();
    const stored = ['store.db', 'store.db-wal'].map((name) => join(cwd, '.offshoot', name));
    const text = stored
      .filter((file) => statSync(file, { throwIfNoEntry: false }))
      .map((file) => readFileSync(file, 'latin1'))
      .join('');
    expect(text).toContain('I saw');
    expect(text).not.toContain('sk-very');
  });
});

describe("a user's provider", () => {
  it('that returns its answer bare is told so, and does not complete with nothing', async () => {
    const runtime = await openRuntime();
    runtime.registerProvider(provider('bare', async () => 'the answer'));
    expect(await (await runtime.start('bare', { prompt: 'x' })).result).toMatchObject({
      stopReason: 'error',
      diagnostic: expect.stringContaining('{ output }'),
    });
  });

  it('gets usage, a log and stop reasons with no work of its own', async () => {
    const steps = provider('steps', async ({ report, signal }) => {
      for (let step = 1; !signal.aborted; step++) {
        report({ type: 'step' });
        if (signal.aborted) return;
        report({ type: 'text', text: `step ${step}` });
        report({ type: 'usage', inputTokens: 100, outputTokens: 10 });
        await new Promise(setImmediate);
      }
    });
    const runtime = await withProviders({}, steps, echo);
    const [bySteps, byTokens, plain] = await collect(
      runtime.fanOut([
        { prompt: 'x', budget: { maxSteps: 3 } },
        { prompt: 'x', budget: { tokens: 500 } },
        { prompt: 'said', provider: 'echo' },
      ]),
    );
    expect(bySteps).toMatchObject({
      stopReason: 'max-steps',
      output: 'step 3',
      usage: { steps: 3, inputTokens: 300, estimated: false },
    });
    expect(byTokens).toMatchObject({ stopReason: 'token-budget', usage: { steps: 5 } });
    expect(plain).toMatchObject({ stopReason: 'completed', output: 'said', usage: { steps: 1, estimated: true } });
  });

  it('that times out, and is killed and crashes as it stops, reports the first cause', async () => {
    const caller = new AbortController();
    const started = gate();
    const dying = provider('dying', async ({ signal }) => {
      started.open();
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
      caller.abort();
      return { stopReason: 'crashed', diagnostic: 'It died of SIGKILL.' };
    });
    const clock = new TestClock();
    const runtime = await withProviders({ clock }, dying);
    const { result } = await runtime.start('dying', { prompt: 'x', budget: { timeout: 500 }, signal: caller.signal });
    await started.opened;
    clock.advance(500);
    expect(await result).toMatchObject({ stopReason: 'timeout' });
  });

  it('that throws gives error, and one that ignores its signal gives timeout', async () => {
    const throws = provider('throws', () => {
      throw new Error('no luck');
    });
    const clock = new TestClock();
    let late;
    const deaf = provider('deaf', (turn) => {
      late = turn;
      turn.report({ type: 'text', text: 'so far' });
      // Its timeout passes, and then the time that a stopped provider has to settle.
      void clock.expire(500).then(() => clock.expire(850));
      return never;
    });
    const runtime = await withProviders({ clock }, throws, deaf);
    const [thrown, ignored] = await collect(
      runtime.fanOut([{ prompt: 'x' }, { prompt: 'x', provider: 'deaf', budget: { timeout: 500 } }]),
    );
    expect(thrown).toMatchObject({ stopReason: 'error', diagnostic: expect.stringContaining('no luck') });
    expect(ignored).toMatchObject({ stopReason: 'timeout', output: 'so far' });
    expect(ignored.durationMs).toBeGreaterThanOrEqual(490);
    late.report({ type: 'print', text: 'too late' });
    expect((await runtime.history(ignored.id)).at(-1).type).toBe('result');
  });

  it.each([
    { persona: 'x' },
    { toolFilter: { allow: [] } },
    { outputSchema: { type: 'object' } },
    { maxDepth: 1 },
    { sandbox: 'read-only' },
    { delegate: true },
    { continuable: true },
  ])('is refused %j, which it has not declared', async (wish) => {
    const runtime = await withProviders({}, echo);
    await expect(runtime.start('echo', { prompt: 'x', ...wish })).rejects.toMatchObject({
      code: 'UNSUPPORTED_CAPABILITY',
    });
  });

  it('comes and goes with events, and keeps the children that it has', async () => {
    const runtime = await openRuntime({ concurrency: 1 });
    const seen = [];
    for (const name of ['subagent/provider-added', 'subagent/provider-removed'])
      runtime.on(name, (each) => seen.push([name, each.name]));
    const remove = runtime.registerProvider(echo);
    runtime.registerProvider(stuck);
    expect(() => runtime.registerProvider(echo)).toThrow(expect.objectContaining({ code: 'DUPLICATE_PROVIDER' }));
    const blocker = await runtime.start('stuck', { prompt: 'x' });
    const queued = await runtime.start('echo', { prompt: 'kept' });
    remove();
    await runtime.kill(blocker.id);
    expect(await queued.result).toMatchObject({ stopReason: 'completed', output: 'kept' });
    await expect(runtime.start('echo', { prompt: 'x' })).rejects.toMatchObject({ code: 'NO_PROVIDER' });
    expect(seen.filter(([, name]) => name === 'echo').map(([name]) => name)).toEqual([
      'subagent/provider-added',
      'subagent/provider-removed',
    ]);
  });
});

describe('fanOut', () => {
  it('gives one result for each of hundreds of tasks, and keeps to the concurrency', async () => {
    let now = 0;
    let most = 0;
    const { runtime } = await setUp(({ prompt }) => prompt.toUpperCase(), { concurrency: 4 });
    runtime.on('subagent/start', () => {
      most = Math.max(most, ++now);
    });
    runtime.on('subagent/end', () => now--);
    const results = await collect(runtime.fanOut(tasks(300)));
    expect(results.map(({ index, output }) => [index, output])).toEqual(
      tasks(300).map((_, index) => [index, `TASK ${index}`]),
    );
    expect([most, now]).toEqual([4, 0]);
  });

  it('lets other tasks pass those that wait for a full provider', async () => {
    const runtime = await withProviders({ concurrency: 4 }, { ...stuck, concurrency: 1 }, echo);
    const started = [];
    runtime.on('subagent/start', (child) => started.push(child.provider));
    for await (const result of runtime.fanOut([...tasks(50), { prompt: 'last', provider: 'echo' }])) {
      expect(result.output).toBe('last');
      expect(started).toEqual(['stuck', 'echo']);
      break;
    }
  });

  it('reads an endless source only as slots free up, and kills the rest on break', async () => {
    const runtime = await withProviders({ concurrency: 4 }, stuck, echo);
    const ended = [];
    runtime.on('subagent/end', ({ result }) => ended.push(result.stopReason));
    let read = 0;
    let closed = false;
    function* endless() {
      try {
        for (;;) yield { prompt: 'x', provider: read++ === 0 ? 'echo' : 'stuck' };
      } finally {
        closed = true;
      }
    }
    for await (const _ of runtime.fanOut(endless())) break;
    expect(read).toBeLessThanOrEqual(8);
    expect(ended.sort()).toEqual([...Array(read - 1).fill('aborted'), 'completed']);
    await vi.waitFor(() => expect(closed).toBe(true));
  });

  it("gives its host's event loop turns, however many tasks it has room for", async () => {
    const runtime = await openRuntime({ concurrency: 100_000 });
    runtime.registerProvider(provider('instant', async () => ({ output: 'ok' })));
    let readInOneGo;
    function* source() {
      let read = 0;
      setImmediate(() => {
        readInOneGo = read;
      });
      while (++read <= 500) yield { prompt: 'x', provider: 'instant' };
    }
    expect(await collect(runtime.fanOut(source()))).toHaveLength(500);
    expect(readInOneGo).toBeLessThan(200);
  });

  it('starts no more threads than memory can hold, whatever the concurrency', async () => {
    const memory = vi.spyOn(process, 'constrainedMemory').mockReturnValue(32 * 2 ** 20);
    const { runtime } = await setUp(() => 'ok', { concurrency: 100_000, threads: 'fresh' });
    memory.mockRestore();
    const levels = [0];
    runtime.on('subagent/start', () => levels.push(levels.at(-1) + 1));
    runtime.on('subagent/end', () => levels.push(levels.at(-1) - 1));
    await collect(runtime.fanOut(tasks(8)));
    expect(Math.max(...levels)).toBe(2);
  });

  it('turns a refused task into an error result', async () => {
    const runtime = await withProviders({}, echo);
    const results = await collect(runtime.fanOut([{ prompt: 'a' }, { label: 'bad' }, null, { prompt: 'b' }]));
    expect(results.map(({ stopReason }) => stopReason)).toEqual(['completed', 'error', 'error', 'completed']);
    expect(results[1]).toMatchObject({ label: 'bad', diagnostic: expect.stringContaining('prompt') });
  });

  it('gives the results of what had started, and then throws what its source threw', async () => {
    const runtime = await withProviders({}, echo);
    const outputs = [];
    async function* broken() {
      yield* tasks(3);
      throw new Error('the source broke');
    }
    const reading = async () => {
      for await (const { output } of runtime.fanOut(broken())) outputs.push(output);
    };
    await expect(reading()).rejects.toThrow('the source broke');
    expect(outputs.sort()).toEqual(['task 0', 'task 1', 'task 2']);
  });
});

describe('kill', () => {
  it('gives one result and frees the slot and the reservation, whenever it comes', async () => {
    const { runtime } = await setUp(() => ({ text: 'ok', usage: { input: 1, output: 1 } }), { concurrency: 2 });
    const run = runtime.createRun({ budget: { tokens: 1_000_000 } });
    const ends = [];
    runtime.on('subagent/end', ({ id }) => ends.push(id));
    const ids = [];
    for (const moment of [undefined, 'state', 'step', 'text', 'usage']) {
      const off = runtime.on('subagent/progress', ({ id, type }) => type === moment && runtime.kill(id));
      const children = await Promise.all(tasks(4).map((task) => run.start('spawn', task)));
      if (!moment) await Promise.all(children.map(({ id }) => runtime.kill(id)));
      for (const { id, result } of children) {
        expect(['aborted', 'completed']).toContain((await result).stopReason);
        expect((await runtime.history(id)).filter(({ type }) => type === 'result')).toHaveLength(1);
        ids.push(id);
      }
      off();
    }
    expect(ends.sort()).toEqual(ids.sort());
    // This step needs all that is left, so it would wait for ever on a reservation that had leaked.
    const needsAll = runtime.createRun({ budget: { tokens: 3000 } });
    const first = await needsAll.start('spawn', { prompt: 'x' });
    await runtime.kill(first.id);
    expect(await (await needsAll.start('spawn', { prompt: 'x' })).result).toMatchObject({ stopReason: 'completed' });
  });

  it('stops a whole run, by its id or by its signal', async () => {
    const runtime = await withProviders({ concurrency: 1 }, stuck);
    const controller = new AbortController();
    const runs = [runtime.createRun(), runtime.createRun({ signal: controller.signal })];
    const children = await Promise.all(runs.flatMap((run) => tasks(3).map((task) => run.start('stuck', task))));
    await runtime.kill(runs[0].id);
    controller.abort();
    expect((await Promise.all(children.map(({ result }) => result))).map(({ stopReason }) => stopReason)).toEqual(
      Array(6).fill('aborted'),
    );
  });
});

describe('events', () => {
  it('streams the whole text as progress', async () => {
    const { runtime, run } = await setUp(() => ({ chunks: ['one ', 'two ', 'three'] }));
    let text = '';
    runtime.on('subagent/progress', (progress) => {
      if (progress.type === 'text') text += progress.text;
    });
    await run('x');
    expect(text).toBe('one two three');
  });

  it('logs a listener that throws or rejects, and goes on', async () => {
    const written = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    const runtime = await withProviders({}, echo);
    runtime.on('subagent/start', () => {
      throw new Error('thrown by a listener');
    });
    runtime.on('subagent/end', () => Promise.reject(new Error('rejected by a listener')));
    const ended = event(runtime, 'subagent/end');
    expect(await (await runtime.start('echo', { prompt: 'x' })).result).toEqual((await ended).result);
    await vi.waitFor(() => expect(written.mock.calls.join()).toMatch(/thrown by a listener.*rejected by a listener/s));
    written.mockRestore();
  });
});

describe('close', () => {
  it('aborts what is running, and refuses more', async () => {
    const runtime = await withProviders({ concurrency: 1 }, stuck);
    const children = await Promise.all(tasks(2).map((task) => runtime.start('stuck', task)));
    await runtime.close();
    for (const { result } of children) expect(await result).toMatchObject({ stopReason: 'aborted' });
    await expect(runtime.start('stuck', { prompt: 'x' })).rejects.toMatchObject({ code: 'DRAINING' });
  });

  it.each(['await runtime.close();', ''])(
    'lets a script that ends with "%s" exit by itself, in silence',
    async (ending) => {
      const { config } = await setUp(() => 'ok');
      const script = `
      const { createRuntime } = await import(${JSON.stringify(new URL('../../dist/src/index.js', import.meta.url))});
      const runtime = await createRuntime(${JSON.stringify(config)});
      const { result } = await runtime.start('spawn', { prompt: 'x' });
      console.log((await result).output, process.listenerCount('SIGINT') + process.listenerCount('SIGTERM'));
      ${ending}`;
      const options = { env: { HOME: temporaryFolder() } };
      expect(await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options)).toEqual({
        stdout: 'ok 0\n',
        stderr: '',
      });
    },
  );
});
