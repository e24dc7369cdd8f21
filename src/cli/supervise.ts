import { createRuntime } from '../compose.js';
import type { Config } from '../config/schema.js';
import { messageOf } from '../contract/errors.js';
import type { Runtime } from '../contract/runtime.js';
import { EXIT } from './exit.js';
import { note, outputGone } from './output/streams.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface Session {
  runtime: Runtime;
  config: Config;
  /** Aborts on a signal, or when the reader of our output goes away. The runtime is then being suspended. */
  stopped: AbortSignal;
}

/**
 * Runs a command's work, which gives its exit status, on a runtime. The runtime is always left by suspending it, so
 * that whatever is unfinished can be resumed.
 */
export async function supervise(config: Config, work: (session: Session) => Promise<number>): Promise<void> {
  const runtime = await createRuntime(config);
  const stop = new AbortController();
  let signals = 0;
  const onSignal = (): void => {
    if (++signals > 1) process.exit(EXIT.stopped);
    stop.abort();
  };
  const onOutputGone = (): void => {
    stop.abort();
    if (outputGone.reason.code !== 'EPIPE')
      note(`offshoot: Cannot write the results: ${messageOf(outputGone.reason)}.`);
  };
  // A failure to suspend comes up again below.
  stop.signal.addEventListener('abort', () => void runtime.suspend().catch(() => {}));
  outputGone.addEventListener('abort', onOutputGone);
  for (const signal of SIGNALS) process.on(signal, onSignal);

  try {
    process.exitCode = await work({ runtime, config, stopped: stop.signal });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    await runtime.suspend();
    outputGone.removeEventListener('abort', onOutputGone);
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
  if (stop.signal.aborted) process.exitCode = EXIT.stopped;
}
