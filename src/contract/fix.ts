import type { MergeOptions, MergeResult } from './merge.js';

/** With no `into`, the fixes go to the branch `offshoot/RUN`. */
export type FixMerge = Partial<Pick<MergeOptions, 'into' | 'pr'>>;

/** Only with `passed` does the command exit with 0 on the branch. A `trial` has a `limit` or a `sample`, and one pass. */
export type FixEnding = 'passed' | 'no-progress' | 'cap' | 'too-many-passes' | 'trial';

export interface FixStatus {
  command: string;
  /** Null until the run has ended with its last merge done. */
  ending: FixEnding | null;
  passes: number;
  /** How many problems there were at the start, hidden ones included, and when the command last ran on the branch. */
  found: number;
  left: number;
  /** A line for each of the first 100 that are left. */
  problems: string[];
  /** How many comments that silence a tool or skip a test the branch has gained, and which files it has lost. */
  suppressions: number;
  deleted: string[];
}

export interface FixResult extends FixStatus {
  passed: boolean;
  branch: string;
  merges: MergeResult[];
  /** Its address, if one was asked for and there was something to send. */
  pullRequest?: string;
}

/** What the command found at one commit. */
export interface Findings {
  commit: string;
  /** By file, how many problems. A failure that names no file is one problem, of the file ''. */
  counts: [file: string, count: number][];
  countsWarnings: boolean;
  /** The tool stopped before it had checked everything. */
  isPartial: boolean;
  /** The same for the same problems, wherever in their files they are. */
  digest: string;
}

export const totalOf = ({ counts }: Findings): number => counts.reduce((sum, [, count]) => sum + count, 0);

/** The problems of the first look, and those that came to light only once the tool no longer stopped early. */
export function foundIn(looks: Findings[]): number {
  const most = new Map<string, number>();
  for (const { counts, isPartial } of looks) {
    for (const [file, count] of counts) most.set(file, Math.max(count, most.get(file) ?? 0));
    if (!isPartial) break;
  }
  return [...most.values()].reduce((sum, count) => sum + count, 0);
}

export const problemsText = (count: number): string => `${count} ${count === 1 ? 'problem' : 'problems'}`;

export const endingText = (ending: FixEnding): string =>
  ({
    passed: 'It passes.',
    'no-progress': 'The last pass made no progress.',
    cap: "The run's cap was reached.",
    'too-many-passes': 'Each pass brought new problems, so it was stopped.',
    trial: 'This was only a trial.',
  })[ending];
