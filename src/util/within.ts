import { systemClock } from './clock.js';

export function within(ms: number, work: Promise<unknown>, clock = systemClock): Promise<boolean> {
  return new Promise((resolve) => {
    // On a busy machine the timer can fire before I/O that has already arrived is read, so that gets one more turn.
    const cancel = clock.after(ms, () => setImmediate(resolve, false));
    const settle = (): void => {
      cancel();
      resolve(true);
    };
    work.then(settle, settle);
  });
}
