import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { project } from '../../support/cli.js';
import { isAlive } from '../../support/processes.js';
import {
  call,
  collect,
  event,
  FAULTY_TOOLS,
  never,
  openRuntime,
  provider,
  setUp,
  tasks,
  temporaryFolder,
} from '../../support/runtime.js';
import { calls, eventually, parts, recite, subagent } from '../../support/script.js';

describe('after SIGKILL', () => {
  async function killedRun(script, lines, isReady, settings = {}) {
    const { model, config, requestsOf } = await setUp(script);
    const { cwd, start, run } = project({
      'tasks.jsonl': lines,
      'c.json': { models: config.models, tools: [FAULTY_TOOLS], delegate: true, ...settings },
    });
    const first = start(['run', 'tasks.jsonl', '--config', 'c.json', '--json']);
    await eventually(() => expect(isReady({ cwd, requestsOf, model })).toBe(true));
    first.process.kill('SIGKILL');
    await first.done;
    return { cwd, start, run, requestsOf };
  }

  it('a whole tree goes on where it was: no step, effect, child or notice comes twice', async () => {
    let isFirstLife = true;
    const { cwd, run, requestsOf } = await killedRun(
      parts({
        root: [
          calls(
            subagent('quick', { run_in_background: true }),
            subagent('writer'),
            subagent('reader'),
            subagent('thinker'),
          ),
          (request) => `${recite(request)} ${request.raw.match(/quick done/g)}`,
        ],
        writer: [call('effect', { line: 'once', until: 'never' }), recite],
        reader: [call('meet', { make: 'reading', until: 'go' }), recite],
        thinker: [call('glob', { pattern: 'none' }), () => (isFirstLife ? never : 'thought')],
      }),
      [{ prompt: 'root' }],
      ({ cwd, requestsOf }) =>
        ['effects.log', 'reading'].every((file) => existsSync(join(cwd, file))) &&
        requestsOf('thinker').length === 2 &&
        requestsOf('quick').length === 1,
    );
    isFirstLife = false;
    writeFileSync(join(cwd, 'go'), '');
    const { status, json } = await run(['resume', '--json']);
    expect([status, json.length]).toEqual([0, 1]);
    expect(requestsOf('root')[1].raw).toMatch(/may or may not.*\\nmet\\n.*\\nthought\\n/s);
    expect(
      requestsOf('root')
        .at(-1)
        .raw.match(/<subagent-settled/g),
    ).toHaveLength(1);
    expect(['writer', 'reader', 'thinker'].map((name) => requestsOf(name).map(({ step }) => step))).toEqual([
      [0, 1],
      [0, 1],
      [0, 1, 1],
    ]);
    expect(readFileSync(join(cwd, 'effects.log'), 'utf8')).toBe('once\n');
    expect((await run(['list', '--json'])).json).toHaveLength(5);
  });

  it("the run's budget carries on from what was spent", async () => {
    let steps = 0;
    const { run } = await killedRun(
      () => (++steps === 6 ? never : { ...call('glob', { pattern: '*' }), usage: { input: 1000, output: 0 } }),
      tasks(3),
      () => steps === 6,
      { runBudget: { tokens: 8500 }, concurrency: 1, delegate: false },
    );
    const { json } = await run(['resume', '--json']);
    expect(json.map(({ stopReason }) => stopReason)).toEqual(Array(3).fill('token-budget'));
    expect(json[0].usage).toMatchObject({ steps: 7, estimated: true });
    expect(json[0].usage.inputTokens).toSatisfy((tokens) => tokens >= 8000 && tokens <= 8500);
  });

  it('steps that were in flight are charged, so that kill after kill cannot pass a cap', async () => {
    let requests = 0;
    const task = { prompt: 'word '.repeat(8000), budget: { tokens: 28_000 } };
    const { start, run } = await killedRun(
      () => (++requests > 2 ? 'a third request' : never),
      [task],
      () => requests === 1,
    );
    const second = start(['resume']);
    await eventually(() => expect(requests).toBe(2));
    second.process.kill('SIGKILL');
    await second.done;
    const [result] = (await run(['resume', '--json'])).json;
    expect(result).toMatchObject({ stopReason: 'token-budget', usage: { steps: 0, estimated: true } });
  });

  it('no host is left, nor a process that a tool started in a session of its own', async () => {
    const pids = ({ cwd }) =>
      existsSync(join(cwd, 'pids')) ? readFileSync(join(cwd, 'pids'), 'utf8').trim().split('\n').map(Number) : [];
    const killed = await killedRun(
      ({ prompt }) => call('fault', { kind: 'daemon', path: prompt }),
      [{ prompt: 'pids' }],
      (context) => pids(context).length === 2,
    );
    await eventually(() => expect(pids(killed).filter(isAlive)).toEqual([]));
  });
});

describe('suspend', () => {
  it('tells a waiting caller, stores no result, and stops the clock', async () => {
    let tries = 0;
    const { runtime, config } = await setUp(() => (tries++ === 0 ? { text: 'half', then: 'hang' } : 'whole'));
    const streamed = event(runtime, 'subagent/progress', ({ text }) => text === 'half');
    const { id, result } = await runtime.start('spawn', { prompt: 'x', budget: { maxSteps: 1, timeout: '1h' } });
    await streamed;
    await runtime.suspend();
    expect(await result).toMatchObject({ stopReason: 'aborted', suspended: true });

    const later = await openRuntime(config);
    const [resumed] = await collect(later.resume());
    expect(resumed).toMatchObject({
      id,
      stopReason: 'completed',
      output: 'whole',
      usage: { steps: 1, estimated: true },
    });
    const [ran, suspended, , ranAgain, ended] = (await later.history(id))
      .filter(({ type }) => type === 'state' || type === 'result')
      .map(({ at }) => at);
    expect(resumed.durationMs).toBeLessThanOrEqual(suspended - ran + (ended - ranAgain));
  });
});

describe('submit', () => {
  it('leaves a run that is not resumed without its provider', async () => {
    const cwd = temporaryFolder();
    const [first, second] = [await openRuntime({ cwd }), await openRuntime({ cwd })];
    const mine = provider('mine', async () => ({ output: 'ok' }));
    first.registerProvider(mine);
    await first.submit(tasks(2, { provider: 'mine' }));
    await expect(collect(second.resume())).rejects.toMatchObject({ code: 'NO_PROVIDER' });
    second.registerProvider(mine);
    expect(await collect(second.resume())).toMatchObject([{ output: 'ok' }, { output: 'ok' }]);
  });

  it('stores all tasks or none, and starts nothing', async () => {
    const { runtime, model } = await setUp(() => 'ok');
    await expect(runtime.submit([...tasks(1200), { prompt: '' }])).rejects.toMatchObject({ code: 'INVALID_REQUEST' });
    await expect(collect(runtime.resume())).rejects.toMatchObject({ code: 'NOT_RESUMABLE' });
    expect(await runtime.submit(tasks(3))).toMatchObject({ tasks: 3 });
    expect(model.requests).toEqual([]);
  });

  it('leaves a backlog that can be killed before it starts, in part or whole', async () => {
    const { runtime, model } = await setUp(() => 'ok');
    const [part, whole] = [await runtime.submit(tasks(3)), await runtime.submit(tasks(600))];
    await Promise.all([runtime.kill(`${part.run}-1`), runtime.kill(whole.run)]);
    expect((await collect(runtime.resume(part.run))).map(({ stopReason }) => stopReason)).toEqual([
      'completed',
      'aborted',
      'completed',
    ]);
    expect((await collect(runtime.resume(whole.run))).map(({ stopReason }) => stopReason)).toEqual(
      Array(600).fill('aborted'),
    );
    expect(model.requests).toHaveLength(2);
  });
});

describe('retry', () => {
  it('can start the chosen failures afresh, with a whole budget and the config of today', async () => {
    const script = ({ prompt, step, body }) =>
      prompt === 'wrong model' && body.model === 'mock'
        ? { status: 404 }
        : prompt === 'long' && step < 3
          ? { ...call('glob', { pattern: '*' }), usage: { input: 1000, output: 0 } }
          : prompt === 'refused'
            ? { finish: 'refusal' }
            : 'ok';
    const { runtime, config, requestsOf } = await setUp(script);
    const { run } = await runtime.submit(
      ['long', 'wrong model', 'refused', 'fine'].map((prompt) => ({ prompt, budget: { tokens: 2500 } })),
    );
    await collect(runtime.resume(run));
    await runtime.close();

    const mended = await openRuntime({ ...config, models: { default: { ...config.models.default, model: 'mended' } } });
    const results = await collect(
      mended.resume(run, { retry: ['token-budget', 'error'], restart: true, budget: { tokens: 4500 } }),
    );
    expect(results.map(({ stopReason, attempts }) => [stopReason, attempts?.length])).toEqual([
      ['completed', 2],
      ['completed', 2],
      ['refusal', undefined],
      ['completed', undefined],
    ]);
    expect(requestsOf('long').map(({ step }) => step)).toEqual([0, 1, 0, 1, 2, 3]);
    expect(results[0].usage.steps).toBe(6);
  });

  it("can raise the run's own cap", async () => {
    const runtime = await openRuntime({ concurrency: 1, defaultProvider: 'spender' });
    runtime.registerProvider(
      provider('spender', async ({ report }) => report({ type: 'usage', inputTokens: 100, outputTokens: 0 })),
    );
    const { run } = await runtime.submit(tasks(6), { budget: { tokens: 200 } });
    const completed = async (options) =>
      (await collect(runtime.resume(run, options))).filter(({ stopReason }) => stopReason === 'completed').length;
    expect([
      await completed(),
      await completed({ retry: ['token-budget'] }),
      await completed({ retry: ['token-budget'], runBudget: { tokens: 500 } }),
    ]).toEqual([2, 2, 5]);
  });
});
