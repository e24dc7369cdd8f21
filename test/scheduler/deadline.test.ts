import { expect, it, vi } from 'vitest';
import { GUARDS } from '../../src/contract/budget.js';
import { Deadline } from '../../src/scheduler/deadline.js';
import { TestClock, TIMEOUT } from '../support/clock.js';
import { provider, setUp } from '../support/runtime.js';
import { gate, untilState } from '../support/script.js';

it.each([
  ['a timeout that was set counts waiting', GUARDS.timeout, 1],
  ['the default counts working time only', undefined, 0],
])('%s', (_, timeout, expiries) => {
  const clock = new TestClock();
  const expired = vi.fn();
  const deadline = new Deadline(clock, timeout, { elapsedMs: 0, workedMs: 0 }, expired);
  deadline.work();
  clock.advance(GUARDS.timeout - 1);
  deadline.wait();
  clock.advance(GUARDS.timeout);
  expect(expired).toHaveBeenCalledTimes(expiries);
  deadline.work();
  clock.advance(1);
  expect(expired).toHaveBeenCalledTimes(1);
});

it('the clock starts when a child leaves the queue, and afresh for each turn', async () => {
  const release = gate();
  const clock = new TestClock();
  const { runtime } = await setUp(() => 'ok', { concurrency: 1, clock });
  runtime.registerProvider(provider('slow', () => release.opened));
  const timeout = TIMEOUT;
  const clocks = () => clock.delays.filter((ms) => ms === timeout);
  await untilState(runtime, (await runtime.start('slow', { prompt: 'x' })).id, 'running');
  const { childId, result } = await runtime.startContinuable('spawn', { prompt: 'x', budget: { timeout } });
  expect(clocks()).toEqual([]);
  release.open();
  await result;
  await (await runtime.followup(childId, 'again')).result;
  expect(clocks()).toEqual([timeout, timeout]);
});

it('a child that a rate limit holds up is waiting, so the default clock stands still', async () => {
  const { runtime, model } = await setUp(() => ({ status: 429, headers: { 'retry-after': '300' } }));
  await untilState(runtime, (await runtime.start('spawn', { prompt: 'x' })).id, 'waiting');
  expect(model.requests).toHaveLength(1);
});
