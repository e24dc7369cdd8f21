import { describe, expect, it } from 'vitest';
import { TestClock, TIMEOUT } from '../support/clock.js';
import { call, collect, event, setUp, tasks } from '../support/runtime.js';
import { eventually } from '../support/script.js';

const tokens = ({ inputTokens, outputTokens }) => inputTokens + outputTokens;
const skippingBackoff = () => new TestClock(500);
const forever = (usage) => () => ({ text: 'still looking', ...call('glob', { pattern: '*' }), usage });

describe('stop reasons', () => {
  it('max-steps: a model that calls tools for ever', async () => {
    const { run, model } = await setUp(forever(undefined));
    const result = await run({ prompt: 'x', budget: { maxSteps: 3 } });
    expect(result).toMatchObject({ stopReason: 'max-steps', output: 'still looking', usage: { steps: 3 } });
    expect(result.diagnostic).toContain('budget.maxSteps');
    expect(model.requests).toHaveLength(3);
  });

  it('timeout: keeps the text that was streamed, estimates the step, and hangs up', async () => {
    const clock = new TestClock();
    const { run, runtime, model } = await setUp(() => ({ text: 'half an ans', then: 'hang' }), { clock });
    void event(runtime, 'subagent/progress', ({ text }) => text === 'half an ans').then(() => clock.advance(TIMEOUT));
    const result = await run({ prompt: 'x', budget: { timeout: TIMEOUT } });
    expect(result).toMatchObject({
      stopReason: 'timeout',
      output: 'half an ans',
      usage: { steps: 1, estimated: true },
    });
    expect(result.diagnostic).toContain('budget.timeout');
    await model.requests[0].closed;
  });

  it('token-budget and cost-budget: before the step that would pass them', async () => {
    const { run } = await setUp(forever({ input: 1000, output: 100 }), {
      model: { price: { input: 10, output: 100 } },
    });
    const byTokens = await run({ prompt: 'x', budget: { tokens: 5000 } });
    expect(byTokens).toMatchObject({
      stopReason: 'token-budget',
      usage: { steps: 4 },
      diagnostic: expect.stringContaining('budget.tokens'),
    });
    const byCost = await run({ prompt: 'x', budget: { cost: 0.05 } });
    expect(byCost).toMatchObject({ stopReason: 'cost-budget', usage: { steps: 2, cost: 0.04 } });
  });

  it('a cut reply is token-budget if we lowered the limit, and max-tokens if we did not', async () => {
    const { run, model } = await setUp(() => ({ text: 'cut sho', finish: 'length', ...call('glob', '{"patt') }));
    expect(await run({ prompt: 'x', budget: { tokens: 2000 } })).toMatchObject({
      stopReason: 'token-budget',
      output: 'cut sho',
    });
    expect(await run({ prompt: 'x', budget: { tokens: 200_000 } })).toMatchObject({
      stopReason: 'max-tokens',
      output: 'cut sho',
    });
    expect(await run('x')).toMatchObject({ stopReason: 'max-tokens' });
    expect(model.requests.map(({ maxTokens }) => maxTokens)).toEqual([
      expect.toSatisfy((limit) => limit < 2000),
      undefined,
      undefined,
    ]);
  });

  it('refusal, and error with the words of the backend', async () => {
    const { run, model } = await setUp(({ prompt }) =>
      prompt === 'no' ? { text: 'I cannot.', finish: 'refusal' } : { status: 401, error: 'Incorrect API key' },
    );
    expect(await run('no')).toMatchObject({ stopReason: 'refusal', output: 'I cannot.' });
    expect(await run('key')).toMatchObject({
      stopReason: 'error',
      diagnostic: expect.stringContaining('Incorrect API key'),
    });
    expect(model.requests).toHaveLength(2);
  });

  it('estimates usage that the backend does not report', async () => {
    const { run } = await setUp(() => ({ text: 'word '.repeat(400), usage: null }));
    expect((await run('x')).usage).toMatchObject({ estimated: true, outputTokens: expect.closeTo(500, -2) });
  });
});

describe('a shared cap', () => {
  it.each(['tokens', 'cost'])('on %s holds with 32 children spending at once, and most of it is used', async (unit) => {
    const price = { input: 1, output: 1 };
    const { runtime } = await setUp(
      ({ maxTokens, step }) => ({
        text: 'word '.repeat(Math.min(400, Math.floor(maxTokens * 0.7))),
        ...call('glob', { pattern: `*.${step}` }),
      }),
      { concurrency: 32, model: { price, maxOutputTokens: 600 } },
    );
    const cap = 300_000;
    const results = await collect(
      runtime.createRun({ budget: { [unit]: unit === 'cost' ? cap / 1e6 : cap } }).fanOut(tasks(32)),
    );
    const spent = results.reduce((sum, { usage }) => sum + tokens(usage), 0);
    expect(new Set(results.map(({ stopReason }) => stopReason))).toEqual(
      new Set([unit === 'cost' ? 'cost-budget' : 'token-budget']),
    );
    expect(results[0].diagnostic).toContain(`runBudget.${unit}`);
    expect(spent / cap).toBeGreaterThan(0.8);
    expect(spent / cap).toBeLessThan(1.05);
  });

  it('with too little for a second try gives the first step all of it, and the others wait for that', async () => {
    const { runtime, model } = await setUp(() => ({ text: 'ok', usage: { input: 10, output: 1 } }));
    const results = await collect(runtime.createRun({ budget: { tokens: 12_000 } }).fanOut(tasks(8)));
    expect(results.map(({ stopReason }) => stopReason)).toEqual(Array(8).fill('completed'));
    expect(model.requests[0].maxTokens).toBeGreaterThan(11_000);
  });
});

describe('a backend that fails', () => {
  it.each(['cut', 'end'])('is retried after a stream that ends by "%s", with no doubled text', async (then) => {
    let tries = 0;
    const { run } = await setUp(() => (tries++ === 0 ? { text: 'Half', then } : 'Whole'), { clock: skippingBackoff() });
    expect(await run('x')).toMatchObject({
      stopReason: 'completed',
      output: 'Whole',
      usage: { steps: 1, estimated: true },
    });
  });

  it('never completes on half an answer', async () => {
    const { run, model } = await setUp(() => ({ text: 'Half', then: 'end' }), {
      model: { maxRetries: 1 },
      clock: skippingBackoff(),
    });
    expect(await run('x')).toMatchObject({ stopReason: 'error', output: 'Half' });
    expect(model.requests).toHaveLength(2);
  });

  it('is retried when it goes silent, and left alone while it shows life', async () => {
    let silent = 0;
    const thought = () => new Promise((resolve) => setTimeout(resolve, 5000));
    const { run, requestsOf } = await setUp(
      ({ prompt }) =>
        prompt === 'slow'
          ? { text: 'Thought', until: thought(), keepAliveMs: 50 }
          : silent++ === 0
            ? { then: 'hang' }
            : 'Back',
      { model: { stallTimeout: '2s' }, clock: skippingBackoff() },
    );
    const results = await Promise.all([run('silent'), run('slow')]);
    expect(results.map(({ output }) => output)).toEqual(['Back', 'Thought']);
    expect([requestsOf('silent').length, requestsOf('slow').length]).toEqual([2, 1]);
  });

  it('is not asked twice with a spent quota, and hands the task to its fallback under the same budget', async () => {
    const quota = { status: 429, error: { message: 'You exceeded your current quota', code: 'insufficient_quota' } };
    const { config, model } = await setUp(({ body, step }) =>
      body.model === 'spare' ? 'rescued' : step === 0 ? call('glob', { pattern: '*' }) : quota,
    );
    const { run } = await setUp(() => 'unused', {
      models: { ...config.models, spare: { ...config.models.default, model: 'spare' } },
      providers: { main: { type: 'spawn', fallback: ['spare'] }, spare: { type: 'spawn', model: 'spare' } },
    });
    expect(await run({ prompt: 'x', provider: 'spawn' })).toMatchObject({
      stopReason: 'error',
      diagnostic: expect.stringContaining('current quota'),
    });
    expect(model.requests).toHaveLength(2);
    const result = await run({ prompt: 'x', provider: 'main' });
    expect(result).toMatchObject({
      stopReason: 'completed',
      provider: 'spare',
      output: 'rescued',
      usage: { steps: 2 },
    });
    expect(result.attempts.map(({ provider, stopReason }) => `${provider} ${stopReason}`)).toEqual([
      'main error',
      'spare completed',
    ]);
    expect(model.requests.at(-1).step).toBe(0);
  });

  it('does not fall back once the child has changed a file', async () => {
    const { run, model } = await setUp(
      ({ step }) => (step === 0 ? call('write_file', { path: 'a', content: 'b' }) : { status: 401 }),
      {
        sandbox: 'workspace-write',
        providers: { main: { type: 'spawn', fallback: ['spawn'] } },
      },
    );
    expect(await run({ prompt: 'x', provider: 'main' })).toMatchObject({
      stopReason: 'error',
      artifacts: [{ type: 'file', path: 'a' }],
    });
    expect(model.requests).toHaveLength(2);
  });
});

describe('a rate limit', () => {
  it('of 6 at a time costs 200 tasks at concurrency 64 fewer than 100 refusals', async () => {
    let busy = 0;
    let refusals = 0;
    const { runtime } = await setUp(
      async () => {
        if (busy >= 6) {
          refusals++;
          return { status: 429 };
        }
        busy++;
        await new Promise((resolve) => setTimeout(resolve, 150));
        busy--;
        return 'ok';
      },
      { concurrency: 64 },
    );
    const results = await collect(runtime.fanOut(tasks(200)));
    expect(results.filter(({ stopReason }) => stopReason === 'completed')).toHaveLength(200);
    expect(refusals).toBeGreaterThan(0);
    expect(refusals).toBeLessThan(100);
  });

  it('pauses everyone for as long as Retry-After says, and says why', async () => {
    const clock = new TestClock();
    const times = [];
    const { runtime, run } = await setUp(
      () => (times.push(clock.now()) === 1 ? { status: 429, headers: { 'retry-after': '3' } } : 'ok'),
      { clock },
    );
    const holdups = [];
    const paused = new Promise((resolve) => {
      runtime.on(
        'subagent/progress',
        ({ state }) => state === 'waiting' && resolve(holdups.push(...runtime.holdups())),
      );
    });
    const first = run('first');
    await paused;
    const all = Promise.all([first, run('second'), run('third')]);
    await eventually(() => expect(runtime.holdups()).toEqual([expect.stringContaining('3 waiting')]));
    clock.advance(2999);
    expect(runtime.holdups()).toEqual([expect.stringContaining('paused for 1ms, 3 waiting')]);
    clock.advance(1);
    const results = await all;
    expect(results.map(({ stopReason }) => stopReason)).toEqual(Array(3).fill('completed'));
    expect(Math.min(...times.slice(1)) - times[0]).toBeGreaterThanOrEqual(3000);
    expect(holdups[0]).toMatch(/Rate limit of mock at 127.0.0.1.*paused/);
  });
});

it('drops old tool output when the context is full, and carries on', async () => {
  const tooLong = {
    status: 400,
    error: { message: "This model's maximum context length is 8000 tokens", code: 'context_length_exceeded' },
  };
  const script = ({ raw, step }) =>
    raw.length > 32_000 ? tooLong : step < 12 ? call('read_file', { path: 'a.txt' }) : 'done';
  const files = { 'a.txt': 'a line of text\n'.repeat(300) };
  const told = await setUp(script, { files, model: { contextWindow: 8000 } });
  expect(await told.run('x')).toMatchObject({ stopReason: 'completed', usage: { steps: 13 } });
  expect(told.model.requests).toHaveLength(13);
  const untold = await setUp(script, { files });
  expect(await untold.run('x')).toMatchObject({ stopReason: 'completed', usage: { steps: 13 } });
  expect(await untold.run('x'.repeat(40_000))).toMatchObject({ stopReason: 'max-tokens' });
});
