import type { MergeResult } from '../../contract/merge.js';
import { lastWords, oneLine } from '../../util/text.js';
import type { Git } from '../../workspace/git/git.js';
import { mergeMessage, type Trailers } from '../read/merged.js';
import { type Change, mergeOnto, rootOf, uncommittedIn, withMarkers } from './change.js';
import { lostChanges } from './lost-changes.js';
import type { Target } from './target.js';

export interface Entry extends Omit<Trailers, 'source'> {
  id: string;
  /** Its commit's subject and body. */
  message: string;
  change: Change;
  /** The tasks that must be merged before it. */
  buildsOn: string[];
}

export type Outcome = Pick<MergeResult, 'status' | 'commit' | 'mender' | 'diagnostic'>;

/** Why an entry was not merged onto the commit `onto`. The commit `merged` has its edits, and the markers of any conflict. */
export interface Problem {
  onto: string;
  merged: string;
  /** With none, the check failed, and printed `output`. */
  conflicts: string[];
  output?: string;
}

/** The files in which a mender left out the task's changes, and the others'. */
export interface Losses {
  task: string[];
  others: string[];
}

/** What a mender made of a problem. That may be an earlier one than it was asked about, if the merge was cut off. */
export type Mended = { mender: string; commit: string; problem: Problem } | { mender?: string; failure: string };

export interface QueueParts<E extends Entry> {
  git: Git;
  target: Target;
  /** The labels of the tasks that entries build on and that the target lacked at the start, by id. */
  absent: Map<string, string>;
  /** For when someone else has moved the target: the outcomes of those entries that it now holds. */
  lookAgain(tip: string, entries: E[]): Promise<Map<string, Outcome>>;
  /** Gives what the check printed if the commit, which holds these entries, fails it. */
  check(commit: string, entries: E[]): Promise<string | undefined>;
  /** Why no change to the entry's edits would help with the check that it failed, if that is so. */
  whyCheckIsHopeless(problem: Problem, entry: E): Promise<string | undefined>;
  mayMend(id: string): boolean;
  /** `round` counts an entry's menders from 0, and `losses` are those of the one before. */
  mend(entry: E, problem: Problem, round: number, losses: Losses | undefined): Promise<Mended>;
  signal: AbortSignal;
}

/** One more for a mender that drops a side, and the rest for a target that moves meanwhile. */
const MAX_MENDERS = 4;

/** Merges entries in their order. The target only ever moves to a commit that has passed the check. */
export class MergeQueue<E extends Entry> {
  private readonly outcomes = new Map<string, Outcome>();
  private readonly problems = new Map<string, Problem>();

  /** `tip` is the commit of the target that the entries are known to be missing from. */
  constructor(
    private readonly parts: QueueParts<E>,
    private readonly entries: E[],
    private tip: string,
  ) {}

  async run(): Promise<Map<string, Outcome>> {
    await this.merge(this.entries);
    // One at a time, each on all that is merged. Mended side by side, they would conflict with each other again.
    for (const entry of this.entries) {
      if (this.outcomes.has(entry.id)) continue;
      const earlier = this.problems.get(entry.id);
      if (!earlier || earlier.onto !== (await this.parts.target.tip())) await this.merge([entry]);
      const [problem, missing] = [this.problems.get(entry.id), this.missingFor(entry)];
      if (missing !== undefined && !this.outcomes.has(entry.id))
        this.settle(entry.id, {
          status: 'skipped',
          diagnostic: `It builds on "${oneLine(missing, 60)}", which is not merged.`,
        });
      else if (problem) this.settle(entry.id, await this.mend(entry, problem));
    }
    return this.outcomes;
  }

  /** The label of a task that the entry builds on, and that is neither merged nor `stacked` below it. */
  private missingFor({ buildsOn }: E, stacked?: Set<string>): string | undefined {
    const { absent } = this.parts;
    const missing = buildsOn.find(
      (id) => absent.has(id) && this.outcomes.get(id)?.status !== 'merged' && !stacked?.has(id),
    );
    return missing && absent.get(missing);
  }

  private settle(id: string, outcome: Outcome): void {
    this.problems.delete(id);
    this.outcomes.set(id, outcome);
  }

  /** Another process may be merging the very same tasks. */
  private async currentTip(): Promise<string> {
    const tip = await this.parts.target.tip();
    if (tip === this.tip) return tip;
    const left = this.entries.filter(({ id }) => !this.outcomes.has(id));
    for (const [id, outcome] of await this.parts.lookAgain(tip, left)) this.settle(id, outcome);
    this.tip = tip;
    return tip;
  }

  /** Checks a batch as a whole, and each half of it if that fails. */
  private async merge(batch: E[]): Promise<void> {
    const { git, target, check, signal } = this.parts;
    const onto = await this.currentTip();
    const stacked = new Map<E, string>();
    const below = new Set<string>();
    let top = onto;
    for (const entry of batch.filter(({ id }) => !this.outcomes.has(id))) {
      signal.throwIfAborted();
      if (this.missingFor(entry, below) !== undefined) continue;
      const { tree, conflicts } = await mergeOnto(git, top, entry.change);
      const message = mergeMessage(entry.message, { ...entry, source: entry.change.source });
      const merged = await git.commitAsUser(tree, top, message, conflicts.length === 0);
      if (conflicts.length > 0) this.problems.set(entry.id, { conflicts, onto: top, merged });
      else {
        stacked.set(entry, merged);
        below.add(entry.id);
        top = merged;
      }
    }
    const clean = [...stacked.keys()];
    if (clean.length === 0) return;

    // Entries may each have a check of their own, and a later one must not break what is merged.
    const earlier = this.entries.filter(({ id }) => this.outcomes.get(id)?.status === 'merged');
    const output = await check(top, [...clean, ...earlier]);
    signal.throwIfAborted();
    if (output === undefined) {
      if (!(await target.move(onto, top))) return this.merge(batch);
      this.tip = top;
      for (const [{ id, mender }, commit] of stacked)
        this.settle(id, { status: 'merged', commit, ...(mender && { mender }), diagnostic: null });
    } else if (clean.length === 1) {
      for (const { id } of clean) this.problems.set(id, { conflicts: [], output, onto, merged: top });
    } else {
      const half = batch.indexOf(clean[Math.ceil(clean.length / 2)] as E);
      await this.merge(batch.slice(0, half));
      await this.merge(batch.slice(half));
    }
  }

  private async mend(entry: E, first: Problem): Promise<Outcome> {
    const { git, mayMend, mend } = this.parts;
    const hopeless = await this.whyNoChildCanMend(entry, first);
    if (hopeless || !mayMend(entry.id)) return unmerged(first, hopeless);

    let problem = first;
    let losses: Losses | undefined;
    for (let round = 0; ; round++) {
      const mended = await mend(entry, problem, round, losses);
      if ('failure' in mended) return unmerged(problem, mended.failure, mended.mender);
      const { mender, commit } = mended;
      const { onto, conflicts } = mended.problem;
      const isLast = round + 1 === MAX_MENDERS;
      const marked = await withMarkers(git, commit, conflicts);
      if (marked.length > 0)
        return unmerged(problem, `A child was asked to mend it, but left markers in ${listed(marked)}.`, mender);

      const lost = await lossesIn(git, entry.change, mended);
      if (lost && (losses || isLast)) return { ...unmerged(problem, describeLosses(lost), mender), status: 'conflict' };
      losses = lost;
      if (lost) continue;

      const tip = await git.commit(`${commit}^{tree}`, onto, 'Mended');
      await this.merge([{ ...entry, mender, change: { ...entry.change, base: onto, tip } }]);
      const left = this.problems.get(entry.id);
      if (!left) return this.outcomes.get(entry.id) as Outcome;
      if (left.onto === onto || isLast) return unmerged(left, 'That is after a child tried to mend it.', mender);
      problem = left;
    }
  }

  private async whyNoChildCanMend(entry: E, problem: Problem): Promise<string | undefined> {
    const { git, target, whyCheckIsHopeless } = this.parts;
    if (problem.conflicts.length === 0) return whyCheckIsHopeless(problem, entry);
    // Those files hold the user's uncommitted lines now, and a child would keep them.
    const uncommitted = await uncommittedIn(git, problem.onto, entry.change);
    if (uncommitted.length === 0) return undefined;
    return `It builds on your uncommitted work in ${listed(uncommitted)}; commit that to ${target.name} first.`;
  }
}

/** Compares a mender's work with both sides, wherever git's own merge failed or the mender changed it. */
async function lossesIn(
  git: Git,
  { base, tip }: Change,
  { commit: result, problem }: Extract<Mended, { commit: string }>,
): Promise<Losses | undefined> {
  const { onto, merged, conflicts } = problem;
  const suspect = [...new Set([...conflicts, ...(await git.changedPaths(merged, result))])];
  const task = await lostChanges(git, { base, side: tip, other: onto, merged, result }, suspect);
  const since = await lostChanges(git, { base, side: onto, other: tip, merged, result }, suspect);
  // The edits of the tasks that it came after are in its base, and so are neither side's change.
  const root = await rootOf(git, base);
  const earlier =
    root === base ? [] : await lostChanges(git, { base: root, side: tip, other: root, merged, result }, suspect);
  const others = [...new Set([...since, ...earlier.filter((path) => !task.includes(path))])];
  return task.length + others.length > 0 ? { task, others } : undefined;
}

const listed = (files: string[]): string => oneLine(files.join(', '), 300);

export const whatWasLost = ({ task, others }: Losses): string =>
  [
    task.length > 0 && `the task's change to ${listed(task)}`,
    others.length > 0 && `the others' change to ${listed(others)}`,
  ]
    .filter(Boolean)
    .join(', and ');

const describeLosses = (losses: Losses): string =>
  `A child tried twice to mend it, but left out ${whatWasLost(losses)}.`;

function unmerged({ conflicts, output = '' }: Problem, more?: string, mender?: string): Outcome {
  const what =
    conflicts.length > 0
      ? `It conflicts in ${listed(conflicts)}.`
      : `The merged tree fails the check${output && `: ${lastWords(output, 300)}`}${/[.\]]\s*$/.test(output) ? '' : '.'}`;
  return {
    status: conflicts.length > 0 ? 'conflict' : 'check-failed',
    ...(mender && { mender }),
    diagnostic: [what, more].filter(Boolean).join(' '),
  };
}
