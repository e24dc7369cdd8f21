import { unlessAborted } from '../contract/abort.js';
import { StoreError } from '../contract/errors.js';
import { EXIT } from './exit.js';
import { outputWords } from './flags.js';
import type { LiveView } from './output/live.js';
import { note, print } from './output/streams.js';
import { ResultTally } from './output/summary.js';
import { counted } from './output/text.js';
import { type Printable, printResults } from './print-results.js';
import { commandFor } from './state-folder.js';
import type { CommandContext } from './supervise.js';

export interface Report extends Printable {
  tasks: number;
  /** The run will not outlive the command, so no next step is suggested. */
  temporary?: boolean;
}

export async function report(
  context: CommandContext,
  { run, tasks, results, flags, temporary }: Report,
): Promise<number> {
  const { runtime, config, stopped } = context;
  const startedAt = Date.now();
  const tally = new ResultTally(tasks);
  const view = await liveView(context, tally);
  const write = async (text: string): Promise<void> => {
    await unlessAborted(view && process.stdout.isTTY ? view.above(() => print(text)) : print(text), stopped);
  };
  try {
    await printResults({ run, results, flags }, config.state, tally, write);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    view?.close();
    note(`offshoot: ${error.message}`);
  } finally {
    view?.close();
  }

  if (stopped.aborted) await runtime.suspend();
  const command = (words: string): string => commandFor(config.state, words);
  const left = tasks - tally.done;
  const resume = (...words: string[]): string => command(['resume', run, ...words, ...outputWords(flags)].join(' '));
  const carryOn = `Suspended, with ${counted(left, 'task')} to go. Carry on with: ${resume()}`;
  const advice = temporary ? [] : left > 0 ? [carryOn] : tally.nextSteps(run, command, resume);
  process.stderr.write(`${[...tally.summary(Date.now() - startedAt), ...advice].join('\n')}\n`);
  // Other processes may have sent this one work.
  if (left <= 0 && !stopped.aborted) await runtime.idle();
  return tally.allCompleted ? EXIT.ok : EXIT.incomplete;
}

async function liveView({ runtime }: CommandContext, tally: ResultTally): Promise<LiveView | undefined> {
  // Log lines would tear it.
  if (!process.stderr.isTTY || process.env.TERM === 'dumb' || process.env.OFFSHOOT_LOG) return undefined;
  return new (await import('./output/live.js')).LiveView(runtime, tally);
}
