import { mkdir } from 'node:fs/promises';
import PQueue from 'p-queue';
import type { ChildSummary } from '../../contract/child.js';
import { invalid, notResumable, SubagentError, unauthorized } from '../../contract/errors.js';
import type { MergeResult } from '../../contract/merge.js';
import { branchIn } from '../../contract/result.js';
import { WORKFLOW } from '../../contract/workflow.js';
import { oldestFirst, storedMerges, supersededIn } from '../../store/merges.js';
import type { Store } from '../../store/store.js';
import { messageOf } from '../../util/errors.js';
import type { Redactor } from '../../util/text.js';
import { Git } from '../../workspace/git/git.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { chosen } from './chosen.js';
import { dismissMenders, type MenderParts } from './mender.js';
import { type Mergeable, mergeableOf, whySkipped } from './mergeable.js';
import { RepositoryMerge, type TaskOutcome } from './repository-merge.js';
import type { MergeRequest } from './request.js';
import { Target } from './target.js';

export type MergerParts = MenderParts & { store: Store; cwd: string; redact: Redactor };

/** Merges children's edits into a branch, for the owner of their run. Asking again carries on where a kill left off. */
export class Merger {
  private readonly queues = new Map<string, PQueue>();

  constructor(private readonly parts: MergerParts) {}

  /** Merges into one branch take turns. Another process is kept out by the branch itself, which moves by compare-and-swap. */
  merge(request: MergeRequest, signal: AbortSignal): Promise<MergeResult[]> {
    const { into } = request;
    const queue = this.queues.get(into) ?? new PQueue({ concurrency: 1 }).on('idle', () => this.queues.delete(into));
    this.queues.set(into, queue);
    return queue.add(async () => {
      const { lifecycle, redact } = this.parts;
      try {
        signal.throwIfAborted();
        return await this.mergeAll(request, signal);
      } catch (error) {
        lifecycle.draining.throwIfAborted();
        if (signal.aborted) throw notResumable(`The merge into ${into} was stopped. What it has merged stays.`);
        throw error instanceof SubagentError ? error : invalid(redact(messageOf(error)));
      }
    });
  }

  private async mergeAll(request: MergeRequest, signal: AbortSignal): Promise<MergeResult[]> {
    const { workspace, store, redact } = this.parts;
    const { run, into, onlyVerifies } = request;
    await store.commit();
    const tasks = chosen(
      this.idsOf(request).map((id) => this.mergeableOf(id)),
      request,
    );
    const cwd = request.asker ? this.mergeableOf(request.asker).cwd : this.parts.cwd;
    const superseded = supersededIn(store.read, run);
    const whyNot = (task: Mergeable): string | undefined =>
      whySkipped(task) ??
      (superseded.has(task.id) && task.result?.turn === 1
        ? 'It could not be merged in its pass, and a later one took over.'
        : undefined);
    const ready = tasks.filter((task) => !whyNot(task));
    const tops = new Map(ready.map((task) => [task, repositoryFor(task.cwd).top]));
    const tasksIn = (git: Git): Mergeable[] => ready.filter((task) => tops.get(task) === git.repository.top);
    const targets = await this.targetsIn(ready.length > 0 ? tops.values() : [cwd], request, tasksIn);

    const before = new Map(storedMerges(store.read, run, into).map((each) => [each.result.id, each]));
    const triesOf = (id: string): number => before.get(id)?.tries ?? 0;
    const isGivenUp = (id: string): boolean =>
      onlyVerifies || (!request.triesAgain && this.hasDefeatedMender(before.get(id)?.result));
    const mayMend = (id: string): boolean => request.fix !== false && !isGivenUp(id);
    const outcomes = new Map<string, TaskOutcome>();
    await mkdir(workspace.worktrees.home, { recursive: true, mode: 0o700 });
    for (const [git, target] of targets) {
      const merge = new RepositoryMerge(this.parts, { ...request, mayMend, git, target, cwd, triesOf, signal });
      if (tasksIn(git).length > 0) for (const [id, outcome] of await merge.run(tasksIn(git))) outcomes.set(id, outcome);
    }

    const results = tasks.map((task): MergeResult => {
      const { id, label, result } = task;
      const branch = branchIn(result?.artifacts);
      const outcome = outcomes.get(id) ?? { status: 'skipped', branch, diagnostic: whyNot(task) ?? null };
      const earlier = before.get(id)?.result;
      // The earlier one also tells what its mender made of it.
      const stands = isGivenUp(id) && earlier?.mender && earlier.status !== 'merged' && outcome.status !== 'merged';
      return stands ? earlier : redact({ id, label, ...outcome });
    });
    // A second look mends nothing, so it leaves the menders of a merge that was cut off to whoever carries that on.
    const over = new Set(results.filter(({ status }) => !onlyVerifies || status === 'merged').map(({ id }) => id));
    for (const result of results)
      store.saveMerge(run, into, { result, tries: triesOf(result.id) + (over.has(result.id) ? 1 : 0) });
    // Only now, since a merge that is cut off before this needs its menders' branches again.
    await store.commit();
    for (const [git] of targets)
      for (const { id } of tasksIn(git))
        if (over.has(id) && store.read.childrenOf(id).length > 0) await dismissMenders(this.parts, git, id, into);
    return results;
  }

  /** Whether a mender did all that it could for the task as it still is. One that a cap or an outage stopped did not. */
  private hasDefeatedMender(earlier: MergeResult | undefined): boolean {
    const { read } = this.parts.store;
    if (!earlier?.mender || earlier.status === 'merged') return false;
    const [task, mender] = [read.child(earlier.id), read.child(earlier.mender)];
    const hasFinished = mender?.stopReason === 'completed' || mender?.stopReason === 'check-failed';
    return hasFinished && (task?.endedAt ?? Number.POSITIVE_INFINITY) <= mender.createdAt;
  }

  private async targetsIn(
    folders: Iterable<string>,
    { into, onlyOurBranches }: MergeRequest,
    tasksIn: (git: Git) => Mergeable[],
  ): Promise<[Git, Target][]> {
    const targets: [Git, Target][] = [];
    for (const folder of new Set(folders)) {
      const git = await Git.open(this.parts.workspace.processes, repositoryFor(folder));
      const [base, ...otherBases] = new Set(tasksIn(git).map((task) => task.base));
      const target = new Target(git, into, otherBases.length === 0 ? base : undefined);
      await target.verify();
      if (onlyOurBranches && !(await target.isOurs()))
        throw unauthorized(`The branch ${into} is the user's own. Merge into a new one.`);
      targets.push([git, target]);
    }
    return targets;
  }

  /** Oldest first. */
  private idsOf({ run, ids, asker }: MergeRequest): string[] {
    const { read } = this.parts.store;
    const reduce = read.run(run)?.reduce;
    if (!ids)
      return [...read.tasks(run)]
        .flatMap((task) => (task.id === reduce ? [] : this.editorsOf(task)))
        .map(({ id }) => id);
    const children = [...new Set(ids)].map((id) => {
      const child = read.child(id);
      // A client may have taken over the children of an earlier one, which are in another run.
      if (!child || (child.run !== run && !asker)) throw invalid(`ids: the run ${run} has no child "${id}".`);
      return child;
    });
    return oldestFirst(
      read,
      children.map(({ id }) => id),
    );
  }

  /** A client and a workflow edit nothing themselves. Of a workflow's agents, most only read. */
  private editorsOf(task: ChildSummary): ChildSummary[] {
    const { store, trees } = this.parts;
    if (task.mode !== 'client' && task.provider !== WORKFLOW) return [task];
    return store.read
      .childrenOf(task.id)
      .filter(({ id }) => task.mode === 'client' || trees.peek(id).descriptor.isolation)
      .flatMap((child) => this.editorsOf(child));
  }

  private mergeableOf(id: string): Mergeable {
    return mergeableOf(id, this.parts.trees, this.parts.workspace.worktrees.home);
  }
}
