import { onAbort } from '../../util/abort.js';

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** Resolves on the next signal, or once `unless` aborts. A signal after that ends the process as usual. */
export function nextSignal(signals = SIGNALS, unless?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      for (const signal of signals) process.off(signal, done);
      resolve();
    };
    for (const signal of signals) process.on(signal, done);
    onAbort(unless, done);
  });
}
