import { relative } from 'node:path';
import { commonHosts } from '../../contract/hosts.js';
import type { ParsedMergeOptions } from '../../contract/merge.js';
import { SANDBOXES, type Sandbox } from '../../contract/policy.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';
import { oneLine } from '../../util/text.js';
import { fillCheck } from '../../workspace/checks/fill.js';
import { hashOf } from '../../workspace/checks/notes.js';
import { CheckCannotRun } from '../../workspace/checks/runner.js';
import type { Git } from '../../workspace/git/git.js';
import { branchOf } from '../../workspace/worktrees/branches.js';
import { folderIn } from '../../workspace/worktrees/location.js';
import { isSameRepository } from '../after/order.js';
import type { Change } from './change.js';
import { CheckDefinition, type Restored } from './check-definition.js';
import { keepCommit } from './kept-commits.js';
import { type MenderParts, mend } from './mender.js';
import { type Mergeable, type MergeEntry, mergeableOf, type PlacedCheck } from './mergeable.js';
import { withMessages } from './messages.js';
import { type Losses, type Mended, MergeQueue, type Outcome, type Problem, type QueueParts } from './queue.js';
import { type Standing, TargetHistory } from './standing.js';
import { checkoutOf, type Target } from './target.js';

export type TaskOutcome = Outcome & { branch?: string };

interface Settings extends Omit<ParsedMergeOptions, 'ids' | 'fix'> {
  run: string;
  git: Git;
  target: Target;
  /** The folder of `check`. */
  cwd: string;
  /** How many earlier merges into this branch have come to an end with a task. Each of those had its own menders. */
  triesOf(task: string): number;
  mayMend(task: string): boolean;
  signal: AbortSignal;
}

/** The tasks that are being merged, and what they must not change in order to pass. */
interface Guard {
  entries: MergeEntry[];
  definition: CheckDefinition;
}

/** One merge of completed tasks, in one repository. */
export class RepositoryMerge {
  /** A scratch file for git. */
  private readonly index: string;
  /** Whether a check passed, by commit and check. */
  private readonly passes = new Map<string, boolean>();
  /** The check that each commit failed. */
  private readonly failures = new Map<string, PlacedCheck>();
  /** For each commit that passed only since tasks had changed what defines a check: those files. */
  private readonly redefined = new Map<string, string[]>();
  /** A check runs what the tasks wrote, so it gets no more than the least of them had. */
  private sandbox: Sandbox = 'read-only';
  private network: string[] = [];

  constructor(
    private readonly parts: MenderParts,
    private readonly settings: Settings,
  ) {
    const { run, into } = settings;
    this.index = parts.workspace.worktrees.pathOf(`${run}-merge-${hashOf(into).slice(0, 8)}`, '.index');
  }

  async run(tasks: Mergeable[]): Promise<Map<string, TaskOutcome>> {
    const { git, target, mayMend, signal } = this.settings;
    this.sandbox = SANDBOXES.find((sandbox) => tasks.some((task) => task.sandbox === sandbox)) ?? 'read-only';
    this.network = tasks.map(({ network }) => network).reduce(commonHosts, tasks[0]?.network ?? []);
    const tip = await target.tip();
    const standings = await this.standingsAt(tip, tasks);
    const unmerged = tasks.flatMap((task) => {
      const { outcome, change } = standings.get(task.id) ?? {};
      return change && !outcome ? { ...task, change } : [];
    });
    const entries = await withMessages(git, tip, unmerged);
    const earlier = tasks.filter(({ id }) => standings.get(id)?.outcome?.status === 'merged');
    if (entries.length > 0) this.tellOfRepeats(this.checksOf([...entries, ...earlier]));
    const guard = { entries, definition: new CheckDefinition(git, tip, this.parts.workspace.rules, this.index) };
    const parts: QueueParts<MergeEntry> = {
      ...{ git, target, signal, absent: await this.absentAt(tip, entries) },
      lookAgain: async (moved, left) => outcomesIn(await this.standingsAt(moved, left)),
      check: (commit, included) => this.check(commit, this.checksOf([...included, ...earlier]), guard),
      whyCheckIsHopeless: (problem, entry) => this.whyCheckIsHopeless(problem, entry, tasks),
      mayMend,
      mend: (...asked) => this.mend(...asked),
    };
    const outcomes: Map<string, TaskOutcome> = outcomesIn(standings);
    for (const [id, outcome] of await new MergeQueue(parts, entries, tip).run()) outcomes.set(id, outcome);
    if ([...outcomes.values()].some(({ status }) => status === 'merged')) await target.create();
    for (const task of tasks)
      await this.tidy(task, outcomes.get(task.id) as TaskOutcome, standings.get(task.id)?.change);
    return outcomes;
  }

  private async standingsAt(tip: string, tasks: Mergeable[]): Promise<Map<string, Standing>> {
    const { git, into, signal } = this.settings;
    const history = await TargetHistory.at(git, into, tip, tasks);
    const standings = new Map<string, Standing>();
    for (const task of tasks) {
      signal.throwIfAborted();
      standings.set(task.id, await history.standingOf(task, this.index));
    }
    return standings;
  }

  /** The labels of the tasks that these build on and that the target lacks, by id. */
  private async absentAt(tip: string, entries: MergeEntry[]): Promise<Map<string, string>> {
    const { trees, workspace } = this.parts;
    const needed = [...new Set(entries.flatMap(({ buildsOn }) => buildsOn))]
      .map((id) => mergeableOf(id, trees, workspace.worktrees.home))
      .filter(({ cwd }) => isSameRepository(cwd, this.settings.git.repository.top));
    const standings = needed.length > 0 ? await this.standingsAt(tip, needed) : undefined;
    const absent = needed.filter(({ id }) => standings?.get(id)?.outcome?.status !== 'merged');
    return new Map(absent.map(({ id, label }) => [id, label]));
  }

  private mend(entry: MergeEntry, problem: Problem, round: number, losses: Losses | undefined): Promise<Mended> {
    const { git, into, triesOf, signal } = this.settings;
    const checks = [entry.check, ...this.checksOf([entry]), this.failures.get(problem.merged)].filter(
      (each) => each !== undefined,
    );
    const key = [into, entry.change.source, triesOf(entry.id), round];
    return mend(this.parts, { git, into, entry, problem, losses, checks, key, signal });
  }

  private async whyCheckIsHopeless(
    problem: Problem,
    entry: MergeEntry,
    tasks: Mergeable[],
  ): Promise<string | undefined> {
    const { into } = this.settings;
    const paths = this.redefined.get(problem.merged);
    if (paths)
      return `It passes only with a task's change to what defines the check: ${oneLine(paths.join(', '), 300)}. If that change is right, merge the task without this check.`;
    return (await this.failsAnyway(problem, entry, tasks)) ? `${into} fails it without these edits too.` : undefined;
  }

  /** A check that is one task's alone is meant to fail without that task's edits. */
  private async failsAnyway({ onto, merged }: Problem, entry: MergeEntry, tasks: Mergeable[]): Promise<boolean> {
    const placed = this.failures.get(merged);
    if (!placed) return false;
    const isShared =
      this.settings.check === placed.check.script ||
      this.checksOf(tasks.filter(({ id }) => id !== entry.id)).some((each) => keyOf(each) === keyOf(placed));
    return isShared && !(this.passes.get(onto + keyOf(placed)) ?? (await this.check(onto, [placed])) === undefined);
  }

  /** The check that was given, with each task's values, or else the tasks' own. Equal ones are run once. */
  private checksOf(tasks: Mergeable[]): PlacedCheck[] {
    const { check: command, checkTimeout, git, cwd: given } = this.settings;
    const cwd = isWithin(git.repository.top, realOrSame(given)) ? given : git.repository.top;
    const checks = tasks.flatMap(({ check, input, answer }) =>
      command ? { check: fillCheck(command, input, checkTimeout), cwd, answer } : (check ?? []),
    );
    return [...new Map(checks.map((each) => [keyOf(each), each])).values()];
  }

  /** A check with `{}` may well run the whole suite for each value. */
  private tellOfRepeats(checks: PlacedCheck[]): void {
    const [first] = checks;
    if (!first || new Set(checks.map(({ check }) => check.script)).size === checks.length) return;
    this.parts.workspace.tell(
      `The merge runs ${checks.length} checks, one for each task's values, such as "${oneLine(first.check.shown, 100)}". ` +
        'To run one for all, give offshoot merge a --check without values.',
    );
  }

  /** If tasks changed what defines a check, the commit must pass both with that change and without it. */
  private async check(commit: string, checks: PlacedCheck[], guard?: Guard): Promise<string | undefined> {
    if (checks.length === 0) return undefined;
    const { output, restored } = await this.checkInWorktree(commit, checks, guard);
    if (!restored) return output;
    const otherwise = await this.check(restored.commit, checks, guard);
    if (otherwise !== undefined) this.redefined.set(commit, restored.paths);
    return otherwise;
  }

  /** Each time in a new worktree with empty caches, so that nothing which a task or a check has left can make it pass. */
  private async checkInWorktree(
    commit: string,
    checks: PlacedCheck[],
    guard: Guard | undefined,
  ): Promise<{ output?: string; restored?: Restored }> {
    const { worktrees, checks: runner } = this.parts.workspace;
    const { run, git, signal } = this.settings;
    const { top } = git.repository;
    const checkIn = async (folder: string): Promise<{ output?: string; restored?: Restored }> => {
      const here = await Promise.all(
        checks.map(async (placed) => ({
          placed,
          check: placed.check,
          cwd: await folderIn(folder, relative(top, realOrSame(placed.cwd))),
          unchecked: uncheckedBy(placed, guard?.entries ?? []),
        })),
      );
      const restored = await guard?.definition.restoredIn(commit, folder, here);
      for (const { placed, check, cwd } of here) {
        const context = {
          cwd,
          sandbox: this.sandbox,
          network: { hosts: this.network },
          env: {},
          signal,
        };
        if (this.passes.size === 0) await runner.probe(check, context);
        const { passed, output, missing } = await runner.run(check, placed.answer, context);
        this.passes.set(commit + keyOf(placed), passed);
        if (missing && commit === (await this.settings.target.tip())) throw new CheckCannotRun(check, output);
        if (passed) continue;
        this.failures.set(commit, placed);
        return { output };
      }
      return { restored };
    };
    const entering = { base: commit, sandbox: this.sandbox, isCold: true, signal };
    const release = await runner.room(signal);
    return worktrees.withScratch(run, top, entering, checkIn).finally(release);
  }

  /** A branch goes only if it is still at the very commit that is merged, and nobody needs it for more work. */
  private async tidy(task: Mergeable, outcome: TaskOutcome, change: Change | undefined): Promise<void> {
    const { git, run } = this.settings;
    if (!change || change.source !== change.tip) return;
    const branch = branchOf(task.author);
    const isMerged = outcome.status === 'merged';
    if (isMerged) await keepCommit(git, run, task.author, change.tip);
    // With a diagnostic, an earlier run's edits are on the target in place of these.
    if (isMerged && !outcome.diagnostic && !task.isContinuable && !(await checkoutOf(git, branch)))
      await git.updateRef(['-d', `refs/heads/${branch}`, change.tip]).catch(() => {});
    if (await git.lookUp(`refs/heads/${branch}`)) outcome.branch = branch;
  }
}

const outcomesIn = (standings: Map<string, Standing>): Map<string, Outcome> =>
  new Map([...standings].flatMap(([id, { outcome }]) => (outcome ? [[id, outcome]] : [])));

/** A task that has this check was held to its files, and to those of the tasks that it builds on as they left them. */
function uncheckedBy(placed: PlacedCheck, entries: MergeEntry[]): MergeEntry[] {
  const held = entries.filter(({ check }) => check && keyOf(check) === keyOf(placed));
  const trusted = new Set(held.flatMap(({ id, buildsOn }) => [id, ...buildsOn]));
  return entries.filter(({ id }) => !trusted.has(id));
}

const keyOf = ({ cwd, check }: PlacedCheck): string => `\0${cwd}\0${check.shown}`;
