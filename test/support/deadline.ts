import { onTestFinished, vi } from 'vitest';

const HOUR = 3_600_000;

/** A timeout that runs out when the test says so, however long a busy machine has taken to get there. */
export function heldDeadline() {
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  return {
    timeout: HOUR,
    expire() {
      const index = timers.mock.calls.findLastIndex(([, , limit]) => limit === HOUR);
      const timer = timers.mock.results[index].value;
      if (timer._destroyed) throw new Error('Its clock is standing.');
      timers.mock.calls[index][0](HOUR);
    },
  };
}

/** Gives a stopped provider as long to settle as a busy machine may need, and not the usual 800 ms. */
export function stretchGrace() {
  const real = setTimeout;
  const timers = vi.spyOn(globalThis, 'setTimeout');
  timers.mockImplementation((run, ms, ...args) => real(run, ms === 800 ? HOUR : ms, ...args));
  onTestFinished(() => timers.mockRestore());
}
