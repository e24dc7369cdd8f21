import { describe, expect, it } from 'vitest';
import { TestClock } from '../support/clock.js';
import { call, collect, never, openRuntime, provider, setUp, tasks } from '../support/runtime.js';
import { eventually } from '../support/script.js';

const HOUR = 3_600_000;
const reasons = (results) => [...new Set(results.map(({ stopReason }) => stopReason))];
const heldUp = (runtime, text) => eventually(() => expect(runtime.holdups().join()).toMatch(text));

describe('a model', () => {
  it.each([503, 500])('that answers %i to everyone for a while costs no task', async (status) => {
    const clock = new TestClock(30_000);
    let [calls, backAt] = [0, 0];
    const { runtime, model } = await setUp(
      () => {
        if (++calls === 20) backAt = clock.now() + 10 * 60_000;
        return clock.now() < backAt ? { status } : 'ok';
      },
      { clock },
    );
    expect(reasons(await collect(runtime.fanOut(tasks(60))))).toEqual(['completed']);
    expect(model.requests.length).toBeLessThan(60 + 70);
  });

  it('that refuses everyone does not fail a resumed task whose answer was already stored', async () => {
    const clock = new TestClock();
    const { runtime, config } = await setUp(({ prompt }) => (prompt === 'paid' ? 'ok' : { status: 401 }), { clock });
    const { run } = await runtime.submit([{ prompt: 'paid' }]);
    runtime.on('subagent/progress', ({ type }) => type === 'usage' && void runtime.suspend());
    expect(await collect(runtime.resume(run))).toEqual([]);
    await runtime.suspend();

    const later = await openRuntime({ ...config, concurrency: 1 });
    expect((await collect(later.fanOut(tasks(8)))).at(-1).outage).toBeDefined();
    expect(await collect(later.resume(run))).toMatchObject([{ stopReason: 'completed', output: 'ok' }]);
  });

  it('that is paused keeps no slot from another key, and its new tasks stay queued with their time unspent', async () => {
    const clock = new TestClock();
    const start = clock.now();
    const isLimited = ({ headers }) => headers['x-key'] === 'a' && clock.now() === start;
    const { config } = await setUp((request) =>
      isLimited(request) ? { status: 429, headers: { 'retry-after': '60' } } : 'ok',
    );
    const withKey = (key) => ({ ...config.models.default, headers: { 'x-key': key } });
    const runtime = await openRuntime({
      clock,
      concurrency: 1,
      models: { default: withKey('a'), other: withKey('b') },
    });
    const results = runtime.fanOut([
      { prompt: 'first' },
      ...tasks(5, { budget: { timeout: 1000 } }),
      { prompt: 'healthy', model: 'other' },
    ]);
    expect((await results.next()).value).toMatchObject({ label: 'healthy', stopReason: 'completed' });
    expect(runtime.holdups()).toEqual([expect.stringMatching(/^Rate limit of mock .*paused for 60s, 6 waiting$/)]);
    clock.advance(60_000);
    expect(reasons(await collect(results))).toEqual(['completed']);
  });

  it('that is paused leaves most of a long queue in its source', async () => {
    const { runtime } = await setUp(() => ({ status: 429, headers: { 'retry-after': '60' } }), {
      clock: new TestClock(),
    });
    let read = 0;
    function* source() {
      while (++read < 10_000) yield { prompt: 'x' };
    }
    void runtime.fanOut(source()).next();
    await heldUp(runtime, /10[2-9]\d waiting/);
    await new Promise(setImmediate);
    expect(read).toBeLessThan(1100);
  });

  it('whose key is revoked is not asked for each task, and children in mid-turn fall back too', async () => {
    let served = 0;
    const { config, model } = await setUp(({ body }) => {
      if (body.model === 'spare') return 'rescued';
      return ++served > 10 ? { status: 401 } : call('glob', { pattern: `*.${served}` });
    });
    const runtime = await openRuntime({
      clock: new TestClock(),
      models: { ...config.models, spare: { ...config.models.default, model: 'spare' } },
      providers: { main: { type: 'spawn', fallback: ['spare'] }, spare: { type: 'spawn', model: 'spare' } },
    });
    const results = await collect(runtime.fanOut(tasks(100, { provider: 'main' })));
    expect(results.filter(({ output }) => output === 'rescued')).toHaveLength(100);
    expect(model.requests.filter(({ body }) => body.model === 'mock').length).toBeLessThan(50);
    const [alone] = await collect(runtime.fanOut(tasks(1)));
    expect(alone).toMatchObject({ stopReason: 'error', outage: { backend: expect.stringContaining('mock at') } });
  });

  it('that forbids some prompts goes on with the others', async () => {
    const { runtime } = await setUp(({ prompt }) => (prompt === 'fine' ? 'ok' : { status: 403, error: 'Blocked' }), {
      concurrency: 1,
    });
    const results = await collect(runtime.fanOut([...tasks(8), { prompt: 'fine' }]));
    expect(results.at(-1).stopReason).toBe('completed');
  });
});

describe('an agent whose subscription is used up', () => {
  async function stage(config) {
    const clock = new TestClock();
    const resetsAt = clock.now() + 3 * HOUR;
    const runtime = await openRuntime({ clock, ...config });
    const starts = [];
    const start = async ({ report, resumed }) => {
      starts.push(resumed);
      report({ type: 'step' });
      if (clock.now() >= resetsAt) return { output: 'ok' };
      report({ type: 'usage', inputTokens: 0, outputTokens: 0 });
      const trouble = { kind: 'limited', retryAfterMs: resetsAt - clock.now() };
      return { stopReason: 'error', diagnostic: 'Used up.', trouble };
    };
    runtime.registerProvider(
      provider('agent', start, { concurrency: 1, resident: true, capabilities: { sandbox: true } }),
    );
    const results = collect(runtime.fanOut(tasks(20, { provider: 'agent', budget: { maxSteps: 1 } })));
    return { clock, runtime, starts, results, resetsAt };
  }

  it('is started once, and every result has the time of the reset', async () => {
    const { starts, results, resetsAt } = await stage({});
    const outage = { backend: 'agent', until: new Date(resetsAt).toISOString() };
    expect(await results).toEqual(Array(20).fill(expect.objectContaining({ stopReason: 'error', outage })));
    expect(starts).toEqual([false]);
  });

  it('is sat out under a longer maxWait, and its cut-off turn is resumed with its step given back', async () => {
    const { clock, runtime, starts, results } = await stage({ maxWait: '6h' });
    await heldUp(runtime, /Rate limit of agent: paused for 3h.*until/);
    clock.advance(3 * HOUR);
    expect(reasons(await results)).toEqual(['completed']);
    expect(starts).toEqual([false, true, ...Array(19).fill(false)]);
  });
});

describe('a stored run', () => {
  it('goes on with other backends, however many tasks of a paused one come first', async () => {
    const clock = new TestClock();
    const start = clock.now();
    const runtime = await openRuntime({ clock });
    const limit = { stopReason: 'error', diagnostic: 'Later.', trouble: { kind: 'limited', retryAfterMs: 60_000 } };
    runtime.registerProvider(provider('sick', async () => (clock.now() === start ? limit : { output: 'late' })));
    runtime.registerProvider(provider('well', async () => ({ output: 'early' })));
    const { run } = await runtime.submit([...tasks(1300, { provider: 'sick' }), { prompt: 'x', provider: 'well' }]);
    const results = runtime.resume(run);
    expect((await results.next()).value).toMatchObject({ output: 'early' });
    await heldUp(runtime, /10[2-9]\d waiting/);
    clock.advance(60_000);
    expect((await collect(results)).map(({ output }) => output)).toEqual(Array(1300).fill('late'));
  });

  it('names no time left while its backend is paused', async () => {
    const clock = new TestClock();
    const { runtime } = await setUp(
      ({ prompt }) => {
        clock.advance(1);
        return prompt === 'task 0' ? 'ok' : { status: 429, headers: { 'retry-after': '600' } };
      },
      { clock, concurrency: 1 },
    );
    await runtime.resume((await runtime.submit(tasks(3))).run).next();
    await heldUp(runtime, /paused/);
    expect(await runtime.status()).toMatchObject({ done: 1, running: 1, leftMs: null });
  });

  it('that is resumed during an outage waits for a backend that has served it, and for no other', async () => {
    const { runtime, config, model } = await setUp(({ prompt }) => (prompt === 'task 0' ? 'ok' : never));
    const [served, unserved] = [await runtime.submit(tasks(6)), await runtime.submit(tasks(6))];
    await runtime.resume(served.run).next();
    await runtime.suspend();
    await model.close();

    const resumed = async ({ run }) => {
      const again = await openRuntime({ ...config, clock: new TestClock(30_000) });
      const { diagnostic } = (await collect(again.resume(run))).at(-1);
      await again.close();
      return diagnostic;
    };
    expect(await resumed(served)).toContain('maxWait');
    expect(await resumed(unserved)).not.toContain('maxWait');
  });
});
