/** Whether `work` settles within `ms`. It leaves no timer behind. */
export function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    // On a busy machine the timer can be due before what has already happened is read, so the loop gets one more turn.
    const timer = setTimeout(() => setImmediate(resolve, false), ms);
    const settle = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(settle, settle);
  });
}
