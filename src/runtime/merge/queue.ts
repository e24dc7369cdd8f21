import type { MergeResult } from '../../contract/merge.js';
import { lastWords, oneLine } from '../../util/text.js';
import type { Git } from '../../workspace/git/git.js';
import { type Change, mergeOnto, uncommittedIn, withMarkers } from './change.js';
import { landingMessage, type Target } from './target.js';

export interface Entry {
  id: string;
  /** The child that made the edits. It is an earlier run's if the task was reused. */
  author: string;
  title: string;
  change: Change;
}

export type Outcome = Pick<MergeResult, 'status' | 'commit' | 'mender' | 'diagnostic'>;

/** Why an entry did not land on the commit `onto`. The commit `merged` has its edits, and the markers of any conflict. */
export type Problem = { onto: string; merged: string } & (
  | { status: 'conflict'; files: string[] }
  | { status: 'check-failed'; output: string }
);

export interface QueueParts<E extends Entry> {
  git: Git;
  target: Target;
  /** Gives what the check printed if the commit, which holds these entries, fails it. */
  check(commit: string, entries: E[]): Promise<string | undefined>;
  /** Whether the check fails on `problem.onto` too, so that the entry is not to blame. */
  failsAnyway(problem: Problem, entry: E): Promise<boolean>;
  /** Gives a commit with the entry's edits as they should be on `problem.onto`, or else why there is none. */
  mend?(entry: E, problem: Problem): Promise<{ mender?: string; commit?: string; failure?: string }>;
  signal: AbortSignal;
}

/** Lands entries in their order. The target only ever moves to a commit that has passed the check. */
export class MergeQueue<E extends Entry> {
  private readonly outcomes = new Map<string, Outcome>();
  private readonly problems = new Map<string, Problem>();
  private readonly landed: E[] = [];

  constructor(private readonly parts: QueueParts<E>) {}

  async run(entries: E[]): Promise<Map<string, Outcome>> {
    await this.land(entries);
    // One at a time, each on all that has landed. Mended side by side, they would conflict with each other again.
    for (const entry of entries) {
      const earlier = this.problems.get(entry.id);
      if (earlier && earlier.onto !== (await this.parts.target.tip())) await this.land([entry]);
      const problem = this.problems.get(entry.id);
      if (problem) this.outcomes.set(entry.id, await this.mend(entry, problem));
    }
    return this.outcomes;
  }

  /** Checks a batch as a whole, and each half of it if that fails. */
  private async land(batch: E[]): Promise<void> {
    const { git, target, check, signal } = this.parts;
    const onto = await target.tip();
    const stacked = new Map<E, string>();
    let top = onto;
    for (const entry of batch) {
      signal.throwIfAborted();
      const { tree, conflicts } = await mergeOnto(git, top, entry.change);
      const merged = await git.commit(tree, top, landingMessage(entry.title, entry.author, entry.change.source));
      if (conflicts.length > 0)
        this.problems.set(entry.id, { status: 'conflict', files: conflicts, onto: top, merged });
      else {
        stacked.set(entry, merged);
        top = merged;
      }
    }
    const clean = [...stacked.keys()];
    if (clean.length === 0) return;

    // Entries may each have a check of their own, and a later one must not break what has landed.
    const output = await check(top, [...clean, ...this.landed]);
    if (output === undefined) {
      if (!(await target.move(onto, top))) return this.land(batch);
      this.landed.push(...clean);
      for (const [{ id }, commit] of stacked) {
        this.problems.delete(id);
        this.outcomes.set(id, { status: 'merged', commit, diagnostic: null });
      }
    } else if (clean.length === 1) {
      for (const { id } of clean) this.problems.set(id, { status: 'check-failed', output, onto, merged: top });
    } else {
      const half = batch.indexOf(clean[Math.ceil(clean.length / 2)] as E);
      await this.land(batch.slice(0, half));
      await this.land(batch.slice(half));
    }
  }

  private async mend(entry: E, problem: Problem): Promise<Outcome> {
    const { git, target, mend, failsAnyway } = this.parts;
    const { status, onto } = problem;
    const unmerged = (more?: string, mender?: string): Outcome => ({
      status,
      ...(mender && { mender }),
      diagnostic: [describe(problem), more].filter(Boolean).join(' '),
    });
    // Those files hold the user's uncommitted lines now, and a child would keep them.
    const uncommitted = status === 'conflict' ? await uncommittedIn(git, onto, entry.change) : [];
    if (uncommitted.length > 0)
      return unmerged(
        `It builds on your uncommitted work in ${listed(uncommitted)}; commit that to ${target.name} first.`,
      );
    if (status === 'check-failed' && (await failsAnyway(problem, entry)))
      return unmerged(`${target.name} fails it without these edits too.`);
    if (!mend) return unmerged();

    const { mender, commit, failure } = await mend(entry, problem);
    if (!commit) return unmerged(failure, mender);
    const marked = await withMarkers(git, commit, problem.status === 'conflict' ? problem.files : []);
    if (marked.length > 0)
      return unmerged(`A child was asked to mend it, but left markers in ${listed(marked)}.`, mender);
    if ((await git.lookUp(`${commit}^{tree}`)) === (await git.lookUp(`${onto}^{tree}`)))
      return unmerged('A child was asked to mend it, but only undid its edits.', mender);
    const tip = await git.commit(`${commit}^{tree}`, onto, 'Mended');
    await this.land([{ ...entry, change: { ...entry.change, base: onto, tip } }]);
    const left = this.problems.get(entry.id);
    if (left)
      return { status: left.status, mender, diagnostic: `${describe(left)} That is after a child tried to mend it.` };
    return { ...(this.outcomes.get(entry.id) as Outcome), mender };
  }
}

const listed = (files: string[]): string => oneLine(files.join(', '), 300);

const describe = (problem: Problem): string =>
  problem.status === 'conflict'
    ? `It conflicts in ${listed(problem.files)}.`
    : `The merged tree fails the check${problem.output && `: ${lastWords(problem.output, 300)}`}${/[.\]]\s*$/.test(problem.output) ? '' : '.'}`;
