import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { RateGate } from '../../src/scheduler/rate-gate.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** Sends `count` calls of 100 ms through a gate, `concurrency` at a time, to a backend that `accepts` some. */
async function simulate(count, concurrency, accepts) {
  const gate = new RateGate('backend');
  const { signal } = new AbortController();
  const seen = { refusals: 0, gaveUp: 0, busy: [] };
  let left = count;
  let busy = 0;
  const caller = async () => {
    while (left > 0) {
      left--;
      for (;;) {
        const permit = await gate.enter(signal);
        const isAccepted = accepts(busy);
        if (isAccepted) seen.busy.push(++busy);
        await new Promise((resolve) => setTimeout(resolve, isAccepted ? 100 : 5));
        if (isAccepted) {
          busy--;
          permit.served();
          break;
        }
        seen.refusals++;
        if (permit.refused(undefined)) continue;
        seen.gaveUp++;
        break;
      }
    }
  };
  await Promise.all([...Array.from({ length: concurrency }, caller), vi.runAllTimersAsync()]);
  return seen;
}

it('settles near what the backend takes, and seldom probes past it', async () => {
  const { refusals, busy } = await simulate(2000, 64, (busy) => busy < 6);
  expect(busy).toHaveLength(2000);
  expect(refusals).toBeLessThan(90);
  expect(busy.slice(-500).filter((level) => level === 6).length).toBeGreaterThan(50);
});

it('drops to one at a time in an outage, and recovers after it', async () => {
  const until = Date.now() + 20_000;
  const { refusals, busy } = await simulate(1000, 100, () => Date.now() > until);
  expect(refusals).toBeLessThan(115);
  expect(busy[0]).toBe(1);
  expect(Math.max(...busy)).toBe(100);
});

it('gives up on a backend that serves nobody for a quarter of an hour', async () => {
  expect(await simulate(50, 10, () => false)).toMatchObject({
    gaveUp: 50,
    refusals: expect.toSatisfy((count) => count < 200),
  });
});

it('does not count the time in which nobody asked as part of an outage', () => {
  const gate = new RateGate('backend');
  gate.tryEnter().refused(undefined);
  vi.advanceTimersByTime(60 * 60_000);
  expect(gate.tryEnter().refused(undefined)).toBe(true);
});

it('takes silence for a queue while the backend serves others, and sends fewer at once', () => {
  const gate = new RateGate('backend');
  const [served, working, ...queued] = Array.from({ length: 6 }, () => gate.tryEnter());
  served.served();
  expect(queued.map((permit) => permit.unanswered())).toEqual(Array(4).fill(true));
  vi.advanceTimersByTime(60_000);
  expect(gate.tryEnter()).toBeUndefined();
  working.served();
  expect(gate.tryEnter()).toBeDefined();
});

it('does not take a backend that answers nobody for a queue', () => {
  const gate = new RateGate('backend');
  const permits = Array.from({ length: 6 }, () => gate.tryEnter());
  expect(permits.map((permit) => permit.unanswered())).toEqual(Array(6).fill(false));
  vi.advanceTimersByTime(60_000);
  expect(permits.map(() => gate.tryEnter())).not.toContain(undefined);
});
