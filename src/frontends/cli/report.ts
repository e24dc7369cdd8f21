import { StoreError, SubagentError } from '../../contract/errors.js';
import type { SubagentResult } from '../../contract/result.js';
import { StoreView } from '../../runtime/read/view.js';
import { unlessAborted } from '../../util/abort.js';
import { Asking } from './asking.js';
import { EXIT } from './exit.js';
import { formatOf } from './flags.js';
import type { LiveView } from './output/live.js';
import { giveNotices } from './output/notices.js';
import { note, print } from './output/streams.js';
import { ResultTally } from './output/summary.js';
import { type Printable, printResults } from './print-results.js';
import { type Summarized, storedIn, summarize } from './summarize.js';
import type { CommandContext } from './supervise.js';

export interface Report extends Printable, Summarized {
  tasks: number;
}

export async function report(
  context: CommandContext,
  { run, tasks, results, flags, temporary }: Report,
): Promise<number> {
  const { runtime, config, stopped } = context;
  const tally = new ResultTally(tasks, config.network);
  const stored = StoreView.open(config.state);
  const into = stored?.stored.run(run)?.merge?.options.into;
  await stored?.close();
  const view = await liveView(context, run, tally);
  const asking = new Asking(context, run, view);
  // A program gets one line for each task, so that line waits until it can tell of the merge too.
  const waitsForMerge = into !== undefined && formatOf(flags) === 'json';
  const write = async (text: string): Promise<void> => {
    if (waitsForMerge) return;
    if (process.stdout.isTTY) await asking.prompt;
    await unlessAborted(view && process.stdout.isTTY ? view.above(() => print(text)) : print(text), stopped);
  };
  const say = (line: string): void => void (view ? view.above(() => note(line)) : note(line));
  const endNotices = giveNotices(runtime, say);
  /** Each pass of a fix adds tasks. */
  async function* recounted(): AsyncGenerator<SubagentResult> {
    for await (const result of results) {
      if ((result.index ?? 0) >= tally.tasks) tally.tasks = (await storedIn(config.state, run))?.tasks ?? tally.tasks;
      yield result;
    }
  }
  const printing = { write, say, afterLast: into && `Merging into ${into}…` };
  let mergeFailure: SubagentError | undefined;
  try {
    await printResults({ run, results: into ? recounted() : results, flags }, config.state, tally, printing);
  } catch (error) {
    if (into && error instanceof SubagentError && tally.done >= tally.tasks) mergeFailure = error;
    else if (error instanceof StoreError) {
      view?.close();
      note(`offshoot: ${error.message}`);
    } else throw error;
  } finally {
    endNotices();
    await asking.close();
    view?.close();
  }

  const isWhole = tally.done >= tally.tasks && !stopped.aborted;
  if (!isWhole) await runtime.suspend();
  if (isWhole && into) await (await import('./merging.js')).reportMerge(context, run, formatOf(flags));
  if (mergeFailure && mergeFailure.message !== (await storedIn(config.state, run))?.pullRequest?.diagnostic)
    note(`offshoot: ${mergeFailure.message}`);
  const hasLanded = await summarize(config.state, { run, flags, temporary }, tally);
  // Other processes may have sent this one work.
  if (isWhole) await runtime.idle();
  return (into ? isWhole && hasLanded && !tally.isOutputLost : tally.allCompleted) ? EXIT.ok : EXIT.incomplete;
}

async function liveView({ runtime }: CommandContext, run: string, tally: ResultTally): Promise<LiveView | undefined> {
  // Log lines would tear it.
  if (!process.stderr.isTTY || process.env.TERM === 'dumb' || process.env.OFFSHOOT_LOG) return undefined;
  return new (await import('./output/live.js')).LiveView(runtime, tally, () => runtime.status(run));
}
