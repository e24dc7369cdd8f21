import { beforeEach, expect, it } from 'vitest';
import { sleep } from '../../src/contract/abort.js';
import { RateGate } from '../../src/scheduler/rate-gate.js';
import { TestClock } from '../support/clock.js';

let clock;
let logged;
let gate;
beforeEach(() => {
  clock = new TestClock();
  logged = [];
  gate = new RateGate('backend', clock, (level, message) => logged.push(`${level}: ${message}`));
});

/** Sends `count` calls of 100 ms through a gate, `concurrency` at a time, to a backend that `accepts` some. */
async function simulate(count, concurrency, accepts) {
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
        await sleep(isAccepted ? 100 : 5, undefined, clock);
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
  await clock.runUntil(Promise.all(Array.from({ length: concurrency }, caller)));
  return seen;
}

it('settles near what the backend takes, and seldom probes past it', async () => {
  const { refusals, busy } = await simulate(2000, 64, (busy) => busy < 6);
  expect(busy).toHaveLength(2000);
  expect(refusals).toBeLessThan(90);
  expect(busy.slice(-500).filter((level) => level === 6).length).toBeGreaterThan(50);
});

it('drops to one at a time in an outage, and recovers after it', async () => {
  const until = clock.now() + 20_000;
  const { refusals, busy } = await simulate(1000, 100, () => clock.now() > until);
  expect(refusals).toBeLessThan(115);
  expect(busy[0]).toBe(1);
  expect(Math.max(...busy)).toBe(100);
});

it('gives up on a backend that serves nobody for a quarter of an hour', async () => {
  expect(await simulate(50, 10, () => false)).toMatchObject({
    gaveUp: 50,
    refusals: expect.toSatisfy((count) => count < 200),
  });
  expect(logged.filter((line) => line.startsWith('warn'))).toEqual([expect.stringContaining('Gave up')]);
});

it('does not count the time in which nobody asked as part of an outage', () => {
  gate.tryEnter().refused(undefined);
  clock.advance(60 * 60_000);
  expect(gate.tryEnter().refused(undefined)).toBe(true);
});

it('takes silence for a queue while the backend serves others, and sends fewer at once', () => {
  const [served, working, ...queued] = Array.from({ length: 6 }, () => gate.tryEnter());
  served.served();
  expect(queued.map((permit) => permit.unanswered())).toEqual(Array(4).fill(true));
  clock.advance(60_000);
  expect(gate.tryEnter()).toBeUndefined();
  working.served();
  expect(gate.tryEnter()).toBeDefined();
});

it('does not take a backend that answers nobody for a queue', () => {
  const permits = Array.from({ length: 6 }, () => gate.tryEnter());
  expect(permits.map((permit) => permit.unanswered())).toEqual(Array(6).fill(false));
  clock.advance(60_000);
  expect(permits.map(() => gate.tryEnter())).not.toContain(undefined);
});

it('logs a pause once for all the calls that are refused together, and then its end', () => {
  for (const permit of [gate.tryEnter(), gate.tryEnter()]) permit.refused(1000);
  clock.advance(1000);
  gate.tryEnter().served();
  gate.tryEnter().served();
  expect(logged).toEqual(['info: A backend is paused', 'info: A backend serves again']);
});
