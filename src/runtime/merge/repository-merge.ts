import { createHash } from 'node:crypto';
import { relative } from 'node:path';
import type { ParsedMergeOptions } from '../../contract/merge.js';
import { SANDBOXES, type Sandbox } from '../../contract/policy.js';
import { messageOf } from '../../util/errors.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';
import { fillCheck } from '../../workspace/checks/fill.js';
import { CheckCannotRun } from '../../workspace/checks/runner.js';
import type { Git } from '../../workspace/git/git.js';
import { branchOf } from '../../workspace/worktrees/branches.js';
import { folderIn } from '../../workspace/worktrees/location.js';
import { type Change, changeOf, sourceOfPatch } from './change.js';
import { type MenderParts, mend } from './mender.js';
import { MergeQueue, type Outcome, type Problem } from './queue.js';
import { checkoutOf, type Landed, type Target } from './target.js';
import type { PlacedCheck, Task, TaskEntry } from './task.js';

export type TaskOutcome = Outcome & { branch?: string };

interface Settings extends Omit<ParsedMergeOptions, 'ids'> {
  run: string;
  git: Git;
  target: Target;
  /** The folder of `check`. */
  cwd: string;
  signal: AbortSignal;
}

/** One merge of completed tasks, in one repository. */
export class Landing {
  /** The id of the worktree that checks run in. A later merge clears away one that a kill has left. */
  private readonly scratch: string;
  /** Whether a check passed, by commit and check. */
  private readonly passes = new Map<string, boolean>();
  /** The check that each commit failed. */
  private readonly failures = new Map<string, PlacedCheck>();
  /** A check runs what the tasks wrote, so it gets no more than the least of them had. */
  private sandbox: Sandbox = 'read-only';

  constructor(
    private readonly parts: MenderParts,
    private readonly settings: Settings,
  ) {
    const { run, into } = settings;
    this.scratch = `${run}-merge-${createHash('sha256').update(into).digest('hex').slice(0, 8)}`;
  }

  async run(tasks: Task[]): Promise<Map<string, TaskOutcome>> {
    const { git, target, fix = true, signal } = this.settings;
    this.sandbox = SANDBOXES.find((sandbox) => tasks.some((task) => task.sandbox === sandbox)) ?? 'read-only';
    const since = tasks.some(({ result }) => result?.reused) ? 0 : (tasks[0]?.createdAt ?? 0);
    const landed = await target.landed(since);
    const outcomes = new Map<string, TaskOutcome>();
    const sources = new Map<string, string>();
    const entries: TaskEntry[] = [];
    for (const task of tasks) {
      signal.throwIfAborted();
      const found = await this.find(task, landed.get(task.author));
      if (found.change) sources.set(task.id, found.change.source);
      if (found.outcome) outcomes.set(task.id, found.outcome);
      else if (found.change) entries.push({ ...task, change: found.change });
    }

    const earlier = tasks.filter(({ id }) => outcomes.get(id)?.status === 'merged');
    const queue = new MergeQueue<TaskEntry>({
      ...{ git, target, signal },
      check: (commit, included) => this.check(commit, this.checksOf([...included, ...earlier])),
      failsAnyway: (problem, entry) => this.failsAnyway(problem, entry, tasks),
      mend: fix
        ? (entry, problem) => {
            const checks = [entry.check, ...this.checksOf([entry]), this.failures.get(problem.merged)].filter(
              (each) => each !== undefined,
            );
            return mend(this.parts, { git, entry, problem, checks, signal });
          }
        : undefined,
    });
    for (const [id, outcome] of await queue.run(entries)) outcomes.set(id, outcome);
    for (const task of tasks) await this.tidy(task, outcomes.get(task.id) as TaskOutcome, sources.get(task.id));
    return outcomes;
  }

  /** A task's edits that are not on the target yet, or else its outcome. */
  private async find(task: Task, landed: Landed | undefined): Promise<{ change?: Change; outcome?: Outcome }> {
    const { git } = this.settings;
    const artifacts = task.result?.artifacts ?? [];
    const merged: Outcome = { status: 'merged', commit: landed?.commit, diagnostic: null };
    const patch = artifacts.find((each) => each.type === 'patch')?.diff;
    if (patch && landed?.source === sourceOfPatch(patch)) return { outcome: merged };
    let change: Change | undefined;
    try {
      change = await changeOf(
        git,
        task.author,
        artifacts,
        this.parts.workspace.worktrees.pathOf(this.scratch, '.index'),
      );
    } catch (error) {
      if (!patch) throw error;
      return { outcome: { status: 'conflict', diagnostic: `Its patch does not apply to HEAD: ${messageOf(error)}` } };
    }
    if (!change) {
      const diagnostic = `Its branch ${branchOf(task.author)} is gone; it may have been merged into another one.`;
      return { outcome: landed ? merged : { status: 'skipped', diagnostic } };
    }
    if (landed?.source === change.source) return { change, outcome: merged };
    // Its earlier turns are in, so only the later ones are left.
    const earlier = landed && !patch && (await git.lookUp(`${landed.source}^{commit}`));
    const goesOn = earlier && (await git.run(['merge-base', earlier, change.tip], { isQuery: true })) === earlier;
    return { change: goesOn ? { ...change, base: earlier } : change };
  }

  /** A check that is one task's alone is meant to fail without that task's edits. */
  private async failsAnyway({ onto, merged }: Problem, entry: TaskEntry, tasks: Task[]): Promise<boolean> {
    const placed = this.failures.get(merged);
    if (!placed) return false;
    const isShared =
      this.settings.check === placed.check.script ||
      this.checksOf(tasks.filter(({ id }) => id !== entry.id)).some((each) => keyOf(each) === keyOf(placed));
    return isShared && !(this.passes.get(onto + keyOf(placed)) ?? (await this.check(onto, [placed])) === undefined);
  }

  /** The check that was given, with each task's values, or else the tasks' own. Equal ones are run once. */
  private checksOf(tasks: Task[]): PlacedCheck[] {
    const { check: command, checkTimeout, git, cwd: given } = this.settings;
    const cwd = isWithin(git.repository.top, realOrSame(given)) ? given : git.repository.top;
    const checks = tasks.flatMap(({ check, input, answer }) =>
      command ? { check: fillCheck(command, input, checkTimeout), cwd, answer } : (check ?? []),
    );
    return [...new Map(checks.map((each) => [keyOf(each), each])).values()];
  }

  /** Each time in a new worktree with empty caches, so that nothing which a task or a check has left can make it pass. */
  private async check(commit: string, checks: PlacedCheck[]): Promise<string | undefined> {
    if (checks.length === 0) return undefined;
    const { worktrees, checks: runner } = this.parts.workspace;
    const { git, signal } = this.settings;
    const { top } = git.repository;
    const release = await runner.room(signal);
    try {
      await worktrees.discard(this.scratch, top);
      const folder = await worktrees.enter(this.scratch, top, {
        base: commit,
        sandbox: this.sandbox,
        isCold: true,
        signal,
      });
      for (const placed of checks) {
        const { check, cwd, answer } = placed;
        const context = {
          cwd: await folderIn(folder, relative(top, realOrSame(cwd))),
          sandbox: this.sandbox,
          env: {},
          signal,
        };
        if (this.passes.size === 0) await runner.probe(check, context);
        const { passed, output, missing } = await runner.run(check, answer, context);
        this.passes.set(commit + keyOf(placed), passed);
        if (missing && commit === (await this.settings.target.tip())) throw new CheckCannotRun(check, output);
        if (passed) continue;
        this.failures.set(commit, placed);
        return output;
      }
      return undefined;
    } finally {
      await worktrees.discard(this.scratch, top).finally(release);
    }
  }

  /** A branch goes only if it is still at the very commit that has landed, and nobody needs it for more work. */
  private async tidy({ author, isContinuable }: Task, outcome: TaskOutcome, source: string | undefined): Promise<void> {
    const { git } = this.settings;
    const branch = branchOf(author);
    if (outcome.mender) await this.parts.workspace.worktrees.dropBranch(outcome.mender, git.repository.top);
    if (!source || source.startsWith('patch-')) return;
    const mayGo = outcome.status === 'merged' && !isContinuable && !(await checkoutOf(git, branch));
    const isGone =
      mayGo &&
      (await git.updateRef(['-d', `refs/heads/${branch}`, source]).then(
        () => true,
        () => false,
      ));
    if (!isGone) outcome.branch = branch;
  }
}

const keyOf = ({ cwd, check }: PlacedCheck): string => `\0${cwd}\0${check.shown}`;
