import { describe, expect, it } from 'vitest';
import { TestClock } from '../../support/clock.js';
import { call, collect, never, openRuntime, provider, setUp, tasks } from '../../support/runtime.js';
import { calls, eventually, gate, parts, recite, subagent } from '../../support/script.js';

/** A runtime whose turns last until the test ends them, and a second one on the same state folder. */
async function stage(settings = {}) {
  const { runtime, config } = await setUp(() => 'ok', { defaultProvider: 'held', ...settings });
  const working = [];
  const held = provider(
    'held',
    ({ signal, report, descriptor }) =>
      new Promise((resolve) => {
        const turn = { run: descriptor.run, report, end };
        function end(outcome = { output: 'ok' }) {
          if (working.includes(turn)) working.splice(working.indexOf(turn), 1);
          resolve(outcome);
        }
        working.push(turn);
        signal.addEventListener('abort', () => end());
      }),
  );
  async function another() {
    const opened = await openRuntime(config);
    opened.registerProvider(held);
    return opened;
  }
  runtime.registerProvider(held);
  const untilWorking = (count) => eventually(() => expect(working).toHaveLength(count));
  return { runtime, other: await another(), another, working, untilWorking };
}

describe('status', () => {
  it('counts the tasks, and has the usage, the caps and the time left, in any process', async () => {
    const clock = new TestClock();
    const { runtime, other, working, untilWorking } = await stage({ concurrency: 2, clock });
    const { run } = await runtime.submit(tasks(8), { budget: { tokens: 1e6 } });
    expect(await other.status()).toMatchObject({ run, state: 'suspended', tasks: 8, queued: 8, leftMs: null });

    const results = runtime.resume(run);
    const first = results.next();
    await untilWorking(2);
    clock.advance(10_000);
    working[0].report({ type: 'usage', inputTokens: 100, outputTokens: 7, cost: 0.25 });
    working[0].end();
    working[0].end({ stopReason: 'error', diagnostic: 'no' });
    await first;
    await untilWorking(2);
    const expected = {
      state: 'running',
      ...{ tasks: 8, done: 1, failed: 1, running: 2, queued: 4 },
      usage: { inputTokens: 100, outputTokens: 7, cost: 0.25, estimated: false },
      caps: { concurrency: 2, tokens: 1e6, cost: null },
      ...{ holdups: [], elapsedMs: 10_000, leftMs: 25_000 },
    };
    expect([await runtime.status(run), await other.status(run)]).toMatchObject([expected, expected]);
    expect(await collect(other.results(run, { failed: true }))).toMatchObject([{ stopReason: 'error' }]);
    await other.kill(run);
    expect(await other.status(run)).toMatchObject({ state: 'killed', done: 1, failed: 7, running: 0 });
    await expect(other.status('nothing')).rejects.toThrow('There is no run');
  });

  it("says what holds the run's owner up", async () => {
    const { runtime, config } = await setUp(() => ({ status: 429, headers: { 'retry-after': '60' } }));
    const { run } = await runtime.start('spawn', { prompt: 'x' });
    await eventually(() => expect(runtime.holdups()).toHaveLength(1));
    expect((await (await openRuntime(config)).status(run)).holdups).toEqual([expect.stringContaining('mock')]);
  });

  it("names a provider's own limit once that is what keeps tasks waiting", async () => {
    const runtime = await openRuntime({ concurrency: 1, defaultProvider: 'narrow' });
    runtime.registerProvider(provider('narrow', () => never, { concurrency: 2 }));
    const run = runtime.createRun();
    for (const task of tasks(3)) await run.start(undefined, task);
    expect(runtime.holdups()).toEqual([]);
    await runtime.set(run.id, { concurrency: 3 });
    expect((await runtime.status(run.id)).holdups).toEqual([expect.stringContaining('narrow runs 2 at a time')]);
  });

  it('does not call a run running because a living process once touched it', async () => {
    const { runtime, other } = await stage();
    const { run } = await runtime.submit(tasks(2));
    await runtime.kill(`${run}-0`);
    expect(await other.status(run)).toMatchObject({ state: 'suspended', failed: 1, queued: 1 });
    expect(await collect(other.results(run, { wait: true }))).toHaveLength(1);
  });

  it("counts a client's children as its run's tasks", async () => {
    const { runtime, untilWorking } = await stage();
    const client = await runtime.attach();
    await client.call('subagent', { description: 'a', prompt: 'a', run_in_background: true });
    await untilWorking(1);
    expect(await runtime.status(client.run)).toMatchObject({ state: 'running', tasks: 1, running: 1 });
  });
});

describe('pause', () => {
  it("stops one run, ends every loop over it, and leaves the owner's other runs going", async () => {
    const { runtime, other, another, working, untilWorking } = await stage({ concurrency: 3 });
    const bystander = await runtime.start(undefined, { prompt: 'x' });
    const { run } = await runtime.submit(tasks(20));
    const owned = collect(runtime.resume(run));
    await untilWorking(3);
    const follower = (await another()).resume(run);
    working[1].end();
    await follower.next();

    await other.pause(run);
    expect(working.map((turn) => turn.run)).toEqual([bystander.run]);
    expect([(await owned).length, await collect(follower)]).toEqual([1, []]);
    expect(await other.status(run)).toMatchObject({ state: 'suspended', done: 1, running: 0, queued: 19 });

    const rest = collect(other.resume(run));
    working[0].end();
    for (let left = 19; left > 0; left--) (await eventually(() => working[0].end)).call();
    expect((await rest).map(({ stopReason }) => stopReason)).toEqual(Array(20).fill('completed'));
  });

  it('suspends a whole tree, which goes on without repeating a step', async () => {
    let isPaused = false;
    const { runtime, requestsOf } = await setUp(
      parts({
        root: [calls(subagent('child')), recite],
        child: [call('glob', { pattern: '*' }), () => (isPaused ? 'carried on' : never)],
      }),
      { delegate: true },
    );
    const { run, result } = await runtime.start('spawn', { prompt: 'root' });
    await eventually(() => expect(requestsOf('child')).toHaveLength(2));
    await Promise.all([runtime.pause(run), runtime.pause(run)]);
    isPaused = true;
    expect(await result).toMatchObject({ suspended: true });
    expect(await collect(runtime.resume(run))).toMatchObject([{ output: expect.stringContaining('carried on') }]);
    expect(['root', 'child'].map((name) => requestsOf(name).map(({ step }) => step))).toEqual([
      [0, 1],
      [0, 1, 1],
    ]);
  });

  it('ends a fanOut without killing its tasks, and refuses new ones until the run is resumed', async () => {
    const { runtime, other, working, untilWorking } = await stage();
    const run = runtime.createRun();
    const results = collect(run.fanOut(tasks(2)));
    await untilWorking(2);
    await other.pause(run.id);
    expect(await results).toMatchObject([{ suspended: true }, { suspended: true }]);
    await expect(run.start(undefined, { prompt: 'x' })).rejects.toThrow('is paused');

    void collect(runtime.resume(run.id));
    await untilWorking(2);
    await run.start(undefined, { prompt: 'x' });
    await untilWorking(3);
    await other.pause(run.id);
    await other.kill(run.id);
    expect([working, await other.status(run.id)]).toMatchObject([[], { state: 'killed', failed: 3 }]);
  });

  it("gives another process's waiting message a stand-in, and the next message wakes only its child", async () => {
    const answer = gate();
    const { runtime, config, requestsOf } = await setUp(({ prompt }) =>
      prompt === 'first' ? 'ok' : answer.step(`${prompt}!`)(),
    );
    const other = await openRuntime(config);
    const run = runtime.createRun();
    const talker = await run.startContinuable('spawn', { prompt: 'first' });
    await talker.result;
    await run.start('spawn', { prompt: 'bystander' });
    const { result } = await other.followup(talker.id, 'second');
    await eventually(() => expect([requestsOf('first').length, requestsOf('bystander').length]).toEqual([2, 1]));
    await other.pause(run.id);
    expect(await result).toMatchObject({ suspended: true });

    answer.open();
    expect(await (await other.followup(talker.id, 'third')).result).toMatchObject({ output: 'third!' });
    expect(requestsOf('bystander')).toHaveLength(1);
  });

  it('ends a resume loop although a message lifts it at once', async () => {
    const { runtime, model } = await setUp(({ prompt }) => (prompt === 'slow' ? never : 'ok'), { concurrency: 1 });
    const { run } = await runtime.submit(['talker', 'slow', 'queued'].map((prompt) => ({ prompt, continuable: true })));
    const results = collect(runtime.resume(run));
    await eventually(() => expect(model.requests).toHaveLength(2));
    await runtime.pause(run);
    await runtime.followup(`${run}-0`, 'more');
    expect(await results).toMatchObject([{ label: 'talker' }]);
  });

  it('keeps a follower from taking over a run whose owner leaves with it', async () => {
    const { runtime, other, working, untilWorking } = await stage();
    const { run } = await runtime.submit(tasks(2));
    void collect(runtime.resume(run));
    await untilWorking(2);
    working[0].end();
    const follower = other.resume(run);
    await follower.next();
    await runtime.suspend({ pause: true });
    expect([await collect(follower), working]).toEqual([[], []]);
  });
});

describe('set', () => {
  it("raises and lowers one run's concurrency while it goes, and that outlasts its process", async () => {
    const { runtime, other, another, working, untilWorking } = await stage({ concurrency: 2 });
    const { run } = await runtime.submit(tasks(40));
    void collect(runtime.resume(run));
    await untilWorking(2);
    await other.set(run, { concurrency: 6 });
    await untilWorking(6);

    await other.set(run, { concurrency: 3 });
    for (const turn of working.slice(0, 4)) turn.end();
    await eventually(async () => expect(await runtime.status(run)).toMatchObject({ done: 4, running: 3 }));
    await runtime.suspend();

    const later = await another();
    void collect(later.resume(run));
    await untilWorking(3);
    for (const task of tasks(3)) await later.start(undefined, task);
    await untilWorking(5);
    expect(await later.status(run)).toMatchObject({ running: 3, caps: { concurrency: 3 } });
  });

  it('changes a suspended run without taking it', async () => {
    const { runtime, config } = await setUp(() => 'ok');
    const { run } = await runtime.submit(tasks(1), { budget: { tokens: 5, children: 7 } });
    const bare = await openRuntime({ cwd: config.cwd, models: {} });
    await bare.set(run, { runBudget: { tokens: 1e6 } });
    const started = [];
    runtime.on('subagent/start', ({ id }) => started.push(id));
    expect(await collect(runtime.resume(run))).toMatchObject([{ id: started[0], stopReason: 'completed' }]);
  });

  /** Each task's model goes on for ever, 1,000 tokens and a tenth of a cent a step. It holds its sixth reply back. */
  async function spender(budget) {
    const sixth = gate();
    const step = (request) => ({ ...call('glob', { pattern: `${request.step}` }), usage: { input: 990, output: 10 } });
    const context = await setUp((request) => (request.step === 5 ? sixth.step(step(request))() : step(request)), {
      model: { price: { input: 1, output: 1 }, maxOutputTokens: 100 },
    });
    const { run } = await context.runtime.submit(tasks(2), { budget });
    const results = collect(context.runtime.resume(run));
    await eventually(() => expect(context.model.requests).toHaveLength(12));
    return { ...context, other: await openRuntime(context.config), run, results, open: sixth.open };
  }

  it.each([
    ['adds a cap on tokens', {}, { tokens: 30_000 }],
    ['adds a cap on cost', {}, { cost: 0.03 }],
    ['lowers a cap', { tokens: 1e6 }, { tokens: 30_000 }],
    ['raises a cap', { tokens: 55_000 }, { tokens: 70_000 }],
  ])('%s for the tasks that are under way, counting what they have spent', async (_, before, runBudget) => {
    const { other, run, results, open, model } = await spender(before);
    await other.set(run, { runBudget });
    open();
    const reason = runBudget.cost ? 'cost-budget' : 'token-budget';
    expect(await results).toMatchObject([{ stopReason: reason }, { stopReason: reason }]);
    const paidFor = runBudget.tokens ? runBudget.tokens / 1000 : 30;
    expect(model.requests.length).toSatisfy((steps) => steps > paidFor - 6 && steps <= paidFor);
  });

  it('takes a cap away from the tasks that are under way, and from a run that no process has', async () => {
    const { runtime, other, run, results, open, model } = await spender({ tokens: 55_000, cost: 9 });
    await other.set(run, { runBudget: { tokens: null } });
    open();
    await eventually(() => expect(model.requests.length).toBeGreaterThan(60));
    await runtime.suspend();
    await results;
    expect((await other.status(run)).caps).toMatchObject({ tokens: null, cost: 9 });
    await other.set(run, { runBudget: { cost: null } });
    expect((await other.status(run)).caps).toMatchObject({ tokens: null, cost: null });
  });

  it('refuses what would have no effect', async () => {
    const { runtime, other, untilWorking } = await stage();
    const { run } = await runtime.submit(tasks(1));
    const cost = { runBudget: { cost: 1 } };
    await expect(other.set(run, cost)).rejects.toThrow('needs a price');
    void collect(runtime.resume(run));
    await untilWorking(1);
    await expect(other.set(run, cost)).rejects.toThrow('needs a price');
    await expect(collect(other.resume(run, cost))).rejects.toThrow('needs a price');
    await expect(other.set(run, { concurency: 2 })).rejects.toThrow('the nearest known one is "concurrency"');
    await expect(other.set(run, { concurrency: 0 })).rejects.toMatchObject({ code: 'INVALID_REQUEST' });
    expect((await other.status(run)).caps.cost).toBeNull();
  });
});
