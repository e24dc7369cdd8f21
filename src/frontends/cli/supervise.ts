import type { Config } from '../../config/schema.js';
import type { Runtime } from '../../contract/runtime.js';
import { onAbort } from '../../util/abort.js';
import { CROWD, collectSooner } from '../../util/heap-growth.js';
import { EXIT } from './exit.js';
import type { CommonFlags } from './flags.js';
import { note, outputGone } from './output/streams.js';
import { oneLine } from './output/text.js';
import { SIGNALS } from './signals.js';
import { tracedRuntime } from './traces.js';

/** `npx` passes on a Ctrl-C that the terminal has also sent us, and that is not a second one. */
const ECHO_MS = 250;
const FLUSH_MS = 2000;

export interface CommandContext {
  runtime: Runtime;
  config: Config;
  /** Aborts on a signal, or when the reader of our output goes away. The runtime is then being suspended. */
  stopped: AbortSignal;
}

/**
 * Runs a command's work, which gives its exit status, on a runtime. The runtime is always left by suspending it, so
 * that whatever is unfinished can be resumed.
 */
export async function supervise(config: Config, work: (context: CommandContext) => Promise<number>): Promise<void> {
  const runtime = await tracedRuntime({ ...config, notify: (text) => note(oneLine(text, 1000)) });
  if ((config.concurrency ?? 0) >= CROWD) collectSooner();
  const stop = new AbortController();
  let first: { signal: string; at: number } | undefined;
  const forgetSignals = (): void => {
    for (const signal of SIGNALS) process.off(signal, onSignal);
  };
  const onSignal = (signal: string): void => {
    first ??= { signal, at: performance.now() };
    stop.abort();
    if (signal === first.signal && performance.now() - first.at < ECHO_MS) return;
    // Exiting waits for a write to the store, so one more signal must be able to end that too.
    forgetSignals();
    process.exit(EXIT.stopped);
  };
  const forgetOutput = onAbort(outputGone, () => stop.abort());
  // Paused, or a process that follows the run would carry it on. A failure to suspend comes up again below.
  stop.signal.addEventListener('abort', () => void runtime.suspend({ pause: true }).catch(() => {}));
  for (const signal of SIGNALS) process.on(signal, onSignal);

  try {
    process.exitCode = await work({ runtime, config, stopped: stop.signal });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    await runtime.suspend();
    forgetOutput();
    if (!stop.signal.aborted) forgetSignals();
  }
  if (!stop.signal.aborted) return;
  process.exitCode = EXIT.stopped;
  // A reader that has stalled would keep the process alive. What it misses, `resume` prints again.
  setTimeout(() => process.exit(), FLUSH_MS).unref();
}

/** As `supervise`. With `--ui` it also serves the dashboard, whose link `announce` prints. */
export async function superviseWithUi(
  config: Config,
  flags: CommonFlags & { ui?: boolean },
  work: (context: CommandContext, announce?: (run: string) => void) => Promise<number>,
): Promise<void> {
  if (!flags.ui) return supervise(config, work);
  const { withDashboard } = await import('./dashboard.js');
  await withDashboard(config.state, flags, (announce) => supervise(config, (context) => work(context, announce)));
}
