// Caps, held against the backend's own count.
import { createHash } from 'node:crypto';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { tokensOf } from '../../src/contract/usage.js';
import { billing, WIRE_FORMATS } from '../support/billing.js';
import { TestClock, TIMEOUT } from '../support/clock.js';
import { call, collect, event, openRuntime, provider, setUp, tasks } from '../support/runtime.js';
import { eventually, gate } from '../support/script.js';

const LOAD = { tags: ['load'] };
const completed = (results) => results.filter(({ stopReason }) => stopReason === 'completed').length;
const charged = (results) => results.reduce((sum, { treeUsage }) => sum + tokensOf(treeUsage), 0);
const base64 = (seed, bytes) => createHash('shake256', { outputLength: bytes }).update(`${seed}`).digest('base64');
const lookUp = (step) => call('glob', { pattern: `*.${step}` });
const within = (low, high) => expect.toSatisfy((value) => value >= low && value <= high);

describe.each(WIRE_FORMATS)('on $api', (format) => {
  beforeEach(() => void vi.stubEnv('MOCK_KEY', 'a-dummy-key'));

  async function capped(want, budget, list, { model = {}, ...config } = {}) {
    const { bill, script } = billing(want);
    const scene = await setUp(script, { model: { ...format, apiKeyEnv: 'MOCK_KEY', ...model }, ...config });
    return { ...scene, bill, results: collect(scene.runtime.createRun({ budget }).fanOut(list)) };
  }

  it('reasoning that nobody sees cannot pass a cap, and the cap is used', async () => {
    const want = () => ({ tokens: 3000, as: 'hidden reasoning' });
    const { bill, results } = await capped(want, { tokens: 100_000 }, tasks(64), { concurrency: 64 });
    expect([charged(await results), bill.cut <= 1]).toEqual([bill.tokens(), true]);
    expect(bill.tokens()).toEqual(within(95_000, 101_000));
  });

  it('the reasoning of a stream that breaks is charged', LOAD, async () => {
    const want = () => ({ tokens: 6000, as: 'reasoning', then: 'end' });
    const clock = new TestClock(60_000);
    const { bill, results } = await capped(want, { tokens: 100_000 }, tasks(16), { clock });
    await results;
    // The Responses API shows only a summary, so more is charged than was seen.
    expect(bill.tokens()).toEqual(within(format.api === 'openai-responses' ? 70_000 : 95_000, 101_000));
  });

  it('a step that times out is charged for its reasoning, with no cap too', LOAD, async () => {
    const clock = new TestClock();
    const { run, runtime } = await setUp(() => ({ reasoning: 'abc '.repeat(5000), text: 'So', then: 'hang' }), {
      model: { ...format, apiKeyEnv: 'MOCK_KEY' },
      clock,
    });
    void event(runtime, 'subagent/progress', ({ text }) => text).then(() => clock.advance(TIMEOUT));
    const { usage } = await run({ prompt: 'x', budget: { timeout: TIMEOUT } });
    expect(usage).toMatchObject({ outputTokens: within(5000, 5010), estimated: true });
  });

  it('a first wave of base64 cannot pass a cap, although prose came before it', LOAD, async () => {
    const list = [...tasks(4), ...tasks(32).map((_, index) => ({ prompt: base64(index, 30_000) }))];
    const model = { price: { input: 3, output: 15 }, maxOutputTokens: 50 };
    const { bill, results } = await capped(() => ({ tokens: 20 }), { cost: 1 }, list, { model, concurrency: 32 });
    await results;
    expect((bill.input * 3 + bill.output * 15) / 1e6).toEqual(within(0.9, 1.01));
  });

  it('a cap with room lets all run at once', LOAD, async () => {
    const together = gate();
    let answered = 0;
    async function want() {
      if (scene.bill.inFlight === 16) together.open();
      if (++answered > 8) await together.opened;
      return { tokens: 30 };
    }
    const scene = await capped(want, { cost: 0.5 }, tasks(40), { model: { price: { input: 3, output: 15 } } });
    expect([completed(await scene.results), scene.bill.cut]).toEqual([40, 0]);
  });

  it('a reservation grows with a reply that can be seen, so a long one is paid for once', LOAD, async () => {
    const want = ({ prompt }) => ({ tokens: prompt === 'task 12' ? 5000 : 300, as: 'trickled text' });
    const { bill, results, model } = await capped(want, { tokens: 26_000 }, tasks(16), { concurrency: 4 });
    expect([completed(await results), model.requests.length, bill.cut]).toEqual([16, 16, 0]);
  });

  it('replies that all outgrow their reservations are hung up on before they pass the cap', LOAD, async () => {
    const want = ({ prompt }) => ({ tokens: Number(prompt.slice(5)) < 8 ? 100 : 5000, as: 'trickled text' });
    const { bill, results } = await capped(want, { tokens: 50_000 }, tasks(32));
    expect(charged(await results)).toEqual(within(bill.tokens() * 0.97, bill.tokens() * 1.03));
    expect(bill.tokens()).toEqual(within(47_500, 50_500));
  });
});

describe("60% of a run's need", LOAD, () => {
  it.each([
    [3, 16],
    [3, 64],
    [8, 64],
  ])('finishes half of its tasks of %i steps, %i at once, and a retry repeats no step', async (steps, concurrency) => {
    const { bill, script } = billing(({ step }) => ({ tokens: 30, ...(step < steps - 1 && lookUp(step)) }));
    const { runtime, run, model } = await setUp(script, { concurrency });
    await run('task 0');
    const need = 40 * bill.tokens();

    const { run: id } = await runtime.submit(tasks(40), { budget: { tokens: Math.round(need * 0.6) } });
    expect(completed(await collect(runtime.resume(id)))).toBeGreaterThanOrEqual(20);
    const results = await collect(runtime.resume(id, { retry: ['token-budget'], runBudget: { tokens: need * 3 } }));
    expect([completed(results), model.requests.length - steps]).toEqual([40, 40 * steps]);
    expect(charged(results)).toBe(bill.tokens() - need / 40);
  });
});

describe('a child that a cap holds back', () => {
  it.each([
    [{ tokens: 12_000 }, /^The run's cap of 12,000 tokens keeps \d waiting: no reply has shown yet/],
    [{ tokens: 1500 }, /^The run's cap of 1,500 tokens may not pay for all tasks/],
  ])('is named among the holdups, and loses no time, under %j', async (budget, sentence) => {
    const clock = new TestClock();
    const first = gate();
    const answer = { text: 'ok', usage: { input: 100, output: 1 } };
    const { runtime, model } = await setUp(first.step(answer), { clock });
    const list = [{ prompt: 'first' }, { prompt: 'second', budget: { timeout: TIMEOUT } }];
    const run = runtime.createRun({ budget });
    const handles = [await run.start(undefined, list[0])];
    await eventually(() => expect(model.requests).toHaveLength(1));
    handles.push(await run.start(undefined, list[1]));
    await eventually(() => expect(runtime.holdups()).toEqual([expect.stringMatching(sentence)]));
    clock.advance(2 * TIMEOUT);
    first.open();
    expect(completed(await Promise.all(handles.map(({ result }) => result)))).toBe(2);
    expect(runtime.holdups()).toEqual([]);
  });

  it("is told to wait for a tree's cap, because output cannot be seen", async () => {
    const held = gate();
    const { script } = billing(async ({ prompt, step }) => {
      const fanOut = call('fan_out', { tasks: tasks(8).map(({ prompt }) => ({ prompt, description: prompt })) });
      if (prompt !== 'root') await held.opened;
      return { tokens: 5000, as: 'hidden reasoning', ...(prompt === 'root' && step === 0 && fanOut) };
    });
    const { runtime, run } = await setUp(script, { delegate: true });
    const result = run({ prompt: 'root', budget: { tokens: 70_000 } });
    const sentence = /^The cap of 70,000 tokens on \S+ keeps \d waiting: output cannot be seen as it is made/;
    await eventually(() => expect(runtime.holdups()).toEqual([expect.stringMatching(sentence)]));
    held.open();
    expect(await result).toMatchObject({ stopReason: 'completed' });
  });
});

it("a run's cap stops an agent in mid-reply, at the price of the model that it turns out to have", async () => {
  const runtime = await openRuntime();
  async function start({ report, signal }) {
    report({ type: 'price', price: { input: 1000, output: 1000, estimated: true } });
    report({ type: 'usage', inputTokens: 100, outputTokens: 1 });
    for (let pieces = 0; pieces < 1000 && !signal.aborted; pieces++) report({ type: 'writing', tokens: 10 });
  }
  runtime.registerProvider(provider('agent', start, { plan: () => ({ price: { input: 1, output: 1 } }) }));
  const { result } = await runtime.createRun({ budget: { cost: 1 } }).start('agent', { prompt: 'x' });
  expect(await result).toMatchObject({ stopReason: 'cost-budget', usage: { cost: within(1, 1.01), estimated: true } });
});
