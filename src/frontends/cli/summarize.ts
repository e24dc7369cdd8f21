import { StoreError } from '../../contract/errors.js';
import type { MergeResult } from '../../contract/merge.js';
import type { RunStatus } from '../../contract/run-status.js';
import { StoreView } from '../../runtime/read/view.js';
import { type OutputFlags, outputWords } from './flags.js';
import { fixLines } from './output/fix-text.js';
import { mergeLines, reviewStep, stepLines } from './output/merge-text.js';
import type { ResultTally, Step } from './output/summary.js';
import { counted } from './output/text.js';
import { commandFor } from './state-folder.js';

export interface Summarized {
  run: string;
  flags: OutputFlags;
  /** The run will not outlive the command, so no next step is suggested. */
  temporary?: boolean;
}

interface Stored extends RunStatus {
  merges: MergeResult[];
}

/**
 * Writes the summary of the results that were printed, and the one thing to do next. That goes by the run as it is stored
 * now. For a run that ends with a merge, it says whether all of that is done.
 */
export async function summarize(
  folder: string,
  { run, flags, temporary }: Summarized,
  tally: ResultTally,
): Promise<boolean> {
  const stored = await storedIn(folder, run);
  const command = (words: string): string => commandFor(folder, words);
  const again = (name: string, ...words: string[]): string =>
    command([name, run, ...words, ...outputWords(flags)].join(' '));
  const step = stored && !temporary ? nextStep(stored, tally, command, again) : undefined;
  const { into = '', merges = [], fix, pullRequest, state } = stored ?? {};
  const lines = [
    ...(fix && tally.tasks === 0 ? [] : tally.summary(stored)),
    ...(into ? mergeLines(merges, into, pullRequest, step) : []),
    ...(into && state === 'killed' && merges.length === 0
      ? [`The run was killed, so it is not all merged into ${into}.`]
      : []),
    ...(fix ? fixLines(fix, into) : []),
    ...(stored || temporary ? stepLines(step) : [`The run ${run} can no longer be read from its state folder.`]),
  ];
  process.stderr.write(`${lines.join('\n')}\n`);
  return stored !== undefined && hasLanded(stored);
}

/** A fix has done its job if its command passes, whatever became of single tasks. */
export const hasLanded = ({ fix, merges, pullRequest }: Stored): boolean =>
  pullRequest?.status !== 'failed' &&
  (fix ? fix.ending === 'passed' : merges.length > 0 && merges.every(({ status }) => status === 'merged'));

function nextStep(
  stored: Stored,
  tally: ResultTally,
  command: (words: string) => string,
  again: (name: string, ...words: string[]) => string,
): Step | undefined {
  const { run, state, into, merges, pullRequest } = stored;
  if (tally.done < Math.max(tally.tasks, stored.fix ? stored.tasks : 0)) {
    const left = counted(stored.running + stored.queued, 'task');
    if (state === 'suspended') return [`Suspended, with ${left} to go. Carry on with:`, again('resume')];
    if (state !== 'running') return ['The run has ended. For all of its results:', again('results')];
    const follow = `Follow it with: ${again('results', '--wait')}`;
    return [
      `The run goes on in another process, with ${left} to go. ${follow}\nTo suspend it:`,
      command(`pause ${run}`),
    ];
  }
  if (into && state === 'suspended') return [`The merge into ${into} is not finished. Carry on with:`, again('resume')];
  if (into && pullRequest?.status === 'failed') return ['Once it is put right:', again('resume')];
  const review = into ? reviewStep(merges, into, pullRequest) : undefined;
  if (into && hasLanded(stored)) return review;

  const retry = tally.retryStep(stored, (words) => again('resume', words));
  if (retry) return retry;
  if (!into && tally.edited > 0)
    return [
      `Merge the ${counted(tally.edited, 'task')} that completed with edits:`,
      command(`merge ${run} --into offshoot/${run}`),
    ];
  if (tally.firstFailed) return ['See what went wrong:', command(`history ${tally.firstFailed.id}`)];
  const stuck = merges.find(({ status }) => status === 'conflict' || status === 'check-failed');
  return stuck ? ['See what was not merged:', command(`diff ${stuck.id}`)] : review;
}

/** Opens the store anew, since it may have been deleted. */
export async function storedIn(folder: string, run: string): Promise<Stored | undefined> {
  try {
    const view = StoreView.open(folder);
    try {
      const record = view?.stored.run(run);
      if (!view || !record) return undefined;
      const status = await view.statusOf(run);
      // One that `offshoot merge` asked for may be of another branch.
      return {
        ...status,
        pullRequest: record.merge?.options.pr ? status.pullRequest : undefined,
        merges: view.mergeResults(run),
      };
    } finally {
      await view?.close();
    }
  } catch (error) {
    if (error instanceof StoreError) return undefined;
    throw error;
  }
}
