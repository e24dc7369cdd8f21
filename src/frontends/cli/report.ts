import { StoreError } from '../../contract/errors.js';
import type { MergeOptions } from '../../contract/merge.js';
import { unlessAborted } from '../../util/abort.js';
import { EXIT } from './exit.js';
import { formatOf } from './flags.js';
import type { LiveView } from './output/live.js';
import { giveNotices } from './output/notices.js';
import { note, print } from './output/streams.js';
import { ResultTally } from './output/summary.js';
import { type Printable, printResults } from './print-results.js';
import { type Summarized, summarize } from './summarize.js';
import type { CommandContext } from './supervise.js';

export interface Report extends Printable, Summarized {
  tasks: number;
  /** Lands the run once it is whole. */
  merge?: MergeOptions;
}

export async function report(
  context: CommandContext,
  { run, tasks, results, flags, temporary, merge }: Report,
): Promise<number> {
  const { runtime, config, stopped } = context;
  const tally = new ResultTally(tasks);
  const view = await liveView(context, run, tally);
  // A program gets one line for each task, so that line waits until it can tell of the merge too.
  const waitsForMerge = merge && formatOf(flags) === 'json';
  const write = async (text: string): Promise<void> => {
    if (waitsForMerge) return;
    await unlessAborted(view && process.stdout.isTTY ? view.above(() => print(text)) : print(text), stopped);
  };
  const endNotices = giveNotices(runtime, (line) => (view ? view.above(() => note(line)) : note(line)));
  try {
    await printResults({ run, results, flags }, config.state, tally, write);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    view?.close();
    note(`offshoot: ${error.message}`);
  } finally {
    endNotices();
    view?.close();
  }

  const isWhole = tally.done >= tasks && !stopped.aborted;
  if (!isWhole) await runtime.suspend();
  await summarize(config.state, { run, flags, temporary, merges: merge !== undefined }, tally);
  if (merge && isWhole) {
    // Whatever the merge meets, work has been done.
    process.exitCode = EXIT.incomplete;
    const status = await (await import('./merging.js')).mergeAfterRun(context, run, merge, formatOf(flags));
    await runtime.idle();
    return status;
  }
  // Other processes may have sent this one work.
  if (isWhole) await runtime.idle();
  return tally.allCompleted ? EXIT.ok : EXIT.incomplete;
}

async function liveView({ runtime }: CommandContext, run: string, tally: ResultTally): Promise<LiveView | undefined> {
  // Log lines would tear it.
  if (!process.stderr.isTTY || process.env.TERM === 'dumb' || process.env.OFFSHOOT_LOG) return undefined;
  return new (await import('./output/live.js')).LiveView(runtime, tally, () => runtime.status(run));
}
