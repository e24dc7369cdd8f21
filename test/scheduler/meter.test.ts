import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { textBlocks } from '../../src/contract/message.js';
import { addUsage, NO_USAGE, tokensOf } from '../../src/contract/usage.js';
import { Allowance } from '../../src/scheduler/allowance.js';
import { BackendCaller } from '../../src/scheduler/backend-caller.js';
import { BackendGate } from '../../src/scheduler/backend-gate.js';
import { Account, amountOf } from '../../src/scheduler/ledger.js';
import { Meter } from '../../src/scheduler/meter.js';
import { PastSteps } from '../../src/scheduler/past-steps.js';
import { createRedactor } from '../../src/util/text.js';
import { TestClock } from '../support/clock.js';

const KEY = 'sk-a-secret-of-some-length';
const REQUEST = { inputTokens: 100, outputLimit: 50, maxRetries: 2 };
const reply = (text, more = {}) => ({
  content: textBlocks(text),
  finish: 'stop',
  usage: { inputTokens: 100, outputTokens: 10 },
  ...more,
});

/** A meter on a child that only keeps what it is given. */
function metered({ tokens = 1e6, maxSteps = 100 } = {}) {
  const clock = new TestClock();
  const controller = new AbortController();
  const cap = new Allowance('tokens', tokens, 0, { kind: 'child', id: 'a' });
  const account = new Account([cap]);
  const status = { turnUsage: NO_USAGE, contextTokens: 100, output: '', stop: undefined };
  const [replies, shown, logged] = [[], [], []];
  const child = {
    id: 'a',
    status,
    stored: Promise.resolve(),
    record({ type, content, usage = NO_USAGE }) {
      if (type === 'reply') replies.push(content);
      status.turnUsage = addUsage(status.turnUsage, usage);
      account.charge(amountOf(usage));
    },
    progress: ({ type, text }) => type === 'text' && shown.push(text),
  };
  function fail(cause) {
    if (!controller.signal.aborted) status.stop = cause;
    controller.abort();
  }
  const turn = {
    account,
    maxSteps,
    signal: controller.signal,
    fail,
    past: new PastSteps(),
    waitForEarlierTasks() {},
    waitUntimed: (work) => work,
    takeMail() {},
    afterStep() {},
    takePermit: () => caller.take(),
  };
  const log = (_, message) => logged.push(message);
  const parts = { clock, redact: createRedactor([KEY]), log, maxWait: 900_000 };
  const gate = new BackendGate('b', parts);
  const caller = new BackendCaller(gate, controller.signal, { isNewTask: () => false, wait: (work) => work });
  const meter = new Meter(child, turn, parts);
  return { meter, status, cap, gate, clock, replies, shown, logged, fail, suspend: () => controller.abort() };
}

describe('a step that is reported', () => {
  it('is estimated if no usage comes, and not if some does', () => {
    const { meter, status } = metered();
    meter.stream('four');
    meter.spend({ inputTokens: 7, outputTokens: 3 });
    meter.begin();
    expect(status.turnUsage).toMatchObject({ steps: 2, inputTokens: 7, outputTokens: 3, estimated: false });
    meter.stream('eight ch');
    meter.close();
    expect(status.turnUsage).toMatchObject({ steps: 2, inputTokens: 107, outputTokens: 5, estimated: true });
  });

  it('is stopped as its text passes the cap', () => {
    const { meter, status } = metered({ tokens: 110 });
    meter.stream('x'.repeat(40));
    expect(status.stop).toBeUndefined();
    meter.stream('x');
    expect(status.stop).toMatchObject({ stopReason: 'token-budget' });
  });

  it('is one too many after maxSteps', () => {
    const { meter, status } = metered({ maxSteps: 1 });
    meter.begin();
    meter.begin();
    expect(status).toMatchObject({ stop: { stopReason: 'max-steps' }, turnUsage: { steps: 1 } });
  });
});

describe('a step that is reserved', () => {
  it('has its output limit lowered to what the cap has left, and blames the cap if that cuts it', async () => {
    const { meter, status } = metered({ tokens: 120 });
    const step = await meter.reserve(REQUEST);
    expect(step.outputLimit).toBe(20);
    step.finish(reply('cut', { finish: 'length' }));
    expect(status.stop).toMatchObject({ stopReason: 'token-budget' });
  });

  it('backs off for longer after each failure, as often as maxRetries allows', async () => {
    const { meter, clock, logged } = metered();
    const outcomes = [];
    for (let tries = 0; tries < 3; tries++)
      outcomes.push((await clock.runUntil(meter.reserve(REQUEST))).fail({ kind: 'unreachable', message: 'Down' }));
    expect(outcomes).toEqual([
      undefined,
      undefined,
      expect.objectContaining({ stopReason: 'error', unavailable: true }),
    ]);
    expect(clock.delays).toEqual([
      expect.toSatisfy((ms) => ms >= 125 && ms <= 250),
      expect.toSatisfy((ms) => ms >= 250 && ms <= 500),
    ]);
    expect(logged).toEqual(Array(2).fill('A model call failed, and will be tried again'));
  });

  it('waits for as long as Retry-After says', async () => {
    const { meter, clock } = metered();
    const start = clock.now();
    (await meter.reserve(REQUEST)).fail({ kind: 'transient', message: 'Busy', retryAfterMs: 9000 });
    await clock.runUntil(meter.reserve(REQUEST));
    expect(clock.now() - start).toBe(9000);
  });

  it.each([
    ['stopped', ({ fail }) => fail({ stopReason: 'timeout' }), 1, [textBlocks('half')]],
    ['suspended', ({ suspend }) => suspend(), 0, []],
  ])(
    'is paid for if it is %s, and counts and keeps its text only if it will not be made again',
    async (_, end, steps, replies) => {
      const scene = metered();
      await scene.meter.reserve(REQUEST);
      scene.meter.stream('half');
      end(scene);
      scene.meter.close();
      expect(scene).toMatchObject({ replies, status: { turnUsage: { steps, inputTokens: 100, estimated: true } } });
    },
  );
});

it('shows all of a text, and never a part of a key, however the text is split', () => {
  const text = `The key is ${KEY}, sk-a-different one.`;
  const property = fc.property(fc.array(fc.nat(text.length)), (places) => {
    const { meter, shown } = metered();
    const cuts = [0, ...places.sort((a, b) => a - b), text.length];
    for (const [index, end] of cuts.slice(1).entries()) meter.stream(text.slice(cuts[index], end));
    meter.close();
    expect([shown.join(''), shown.some((piece) => piece.includes(KEY))]).toEqual([text, true]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('keeps to its limits and leaves nothing reserved, however its steps end', async () => {
  const endings = {
    finish: (step) => step.finish(reply('ok')),
    summary: (step) => step.spent({ inputTokens: 100, outputTokens: 10 }),
    billed: (step) => step.fail({ kind: 'transient', message: '', billed: true }),
    refused: (step) => step.fail({ kind: 'rate-limit', message: '' }),
    lost() {},
  };
  const property = fc.asyncProperty(
    fc.record({ tokens: fc.integer({ min: 1, max: 1500 }), maxSteps: fc.integer({ min: 1, max: 6 }) }),
    fc.array(fc.constantFrom(...Object.keys(endings)), { maxLength: 12 }),
    async (limits, names) => {
      const { meter, status, cap, gate, clock } = metered(limits);
      let earlier;
      for (const name of names) {
        const step = await clock.runUntil(meter.reserve(REQUEST));
        // A host that was given up on may still answer.
        earlier?.finish(reply('late', { usage: { inputTokens: 1e6, outputTokens: 0 } }));
        if (step) endings[name](step);
        earlier = step;
      }
      meter.close();
      expect(cap).toMatchObject({ reserved: 0, spenders: 0, spent: tokensOf(status.turnUsage) });
      expect([cap.spent <= limits.tokens, status.turnUsage.steps <= limits.maxSteps]).toEqual([true, true]);
      expect(gate.inFlight.size).toBe(0);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
