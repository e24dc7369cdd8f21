import { StoreError } from '../../contract/errors.js';
import type { RunStatus } from '../../contract/run-status.js';
import { StoreView } from '../../runtime/read/view.js';
import { type OutputFlags, outputWords } from './flags.js';
import type { ResultTally } from './output/summary.js';
import { counted } from './output/text.js';
import { commandFor } from './state-folder.js';

export interface Summarized {
  run: string;
  flags: OutputFlags;
  /** The run will not outlive the command, so no next step is suggested. */
  temporary?: boolean;
}

/** Writes the summary of the results that were printed, and what to do next. That goes by the run as it is stored now. */
export async function summarize(
  folder: string,
  { run, flags, temporary }: Summarized,
  tally: ResultTally,
): Promise<void> {
  const status = await statusIn(folder, run);
  const command = (words: string): string => commandFor(folder, words);
  const resume = (...words: string[]): string => command(['resume', run, ...words, ...outputWords(flags)].join(' '));
  const results = (...words: string[]): string => command(['results', run, ...words, ...outputWords(flags)].join(' '));

  function advice(): string[] {
    if (!status) return [`The run ${run} can no longer be read from its state folder.`];
    const merges = status.into !== undefined;
    if (tally.done >= tally.tasks && merges && status.state === 'suspended')
      return [`The merge into ${status.into} is not finished. Carry on with: ${resume()}`];
    if (tally.done >= tally.tasks) return tally.nextSteps(status, command, resume, merges);
    const left = counted(status.running + status.queued, 'task');
    if (status.state === 'suspended') return [`Suspended, with ${left} to go. Carry on with: ${resume()}`];
    if (status.state !== 'running') return [`The run has ended. For all of its results: ${results()}`];
    return [
      `The run goes on in another process, with ${left} to go. Follow it with: ${results('--wait')}`,
      `To suspend it: ${command(`pause ${run}`)}`,
    ];
  }
  process.stderr.write(`${[...tally.summary(status), ...(temporary ? [] : advice())].join('\n')}\n`);
}

/** Opens the store anew, since it may have been deleted. */
async function statusIn(folder: string, run: string): Promise<RunStatus | undefined> {
  try {
    const view = StoreView.open(folder);
    try {
      return view?.stored.run(run) && (await view.statusOf(run));
    } finally {
      await view?.close();
    }
  } catch (error) {
    if (error instanceof StoreError) return undefined;
    throw error;
  }
}
