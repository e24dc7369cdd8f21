import { mkdir } from 'node:fs/promises';
import PQueue from 'p-queue';
import { invalid, SubagentError, unauthorized } from '../../contract/errors.js';
import type { MergeResult, ParsedMergeOptions } from '../../contract/merge.js';
import { abortOnAny } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import type { Redactor } from '../../util/text.js';
import { Git } from '../../workspace/git/git.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import type { MenderParts } from './mender.js';
import { Landing, type TaskOutcome } from './repository-merge.js';
import { Target } from './target.js';
import { type Task, taskOf, whySkipped } from './task.js';

export interface MergeRequest extends Omit<ParsedMergeOptions, 'ids'> {
  run: string;
  /** Oldest first. */
  ids: string[];
  /** The child that asks. `check` runs in its folder, in place of the config's. */
  asker?: string;
  /** For a model under a sandbox, which may not move the user's own branches. */
  onlyOurBranches?: boolean;
  signal?: AbortSignal;
}

type LanderParts = MenderParts & { cwd: string; redact: Redactor; clock: Clock };

/** Lands children's edits on a branch, for the owner of their run. Asking again carries on where a kill left off. */
export class Lander {
  private readonly queues = new Map<string, PQueue>();

  constructor(private readonly parts: LanderParts) {}

  /** Merges into one branch take turns. Another process is kept out by the branch itself, which moves by compare-and-swap. */
  merge(request: MergeRequest): Promise<MergeResult[]> {
    const { into } = request;
    const queue = this.queues.get(into) ?? new PQueue({ concurrency: 1 }).on('idle', () => this.queues.delete(into));
    this.queues.set(into, queue);
    return queue.add(async () => {
      const { lifecycle, redact, clock } = this.parts;
      const over = abortOnAny([lifecycle.draining, request.signal], undefined, clock);
      try {
        return redact(await this.mergeAll(request, over.signal));
      } catch (error) {
        lifecycle.draining.throwIfAborted();
        throw error instanceof SubagentError ? error : invalid(redact(messageOf(error)));
      } finally {
        over.abort();
      }
    });
  }

  async settled(): Promise<void> {
    await Promise.all([...this.queues.values()].map((queue) => queue.onIdle()));
  }

  private taskOf(id: string): Task {
    const { trees, workspace } = this.parts;
    const status = trees.peek(id);
    const { root, cwd } = status.descriptor;
    return taskOf(status, root === id ? cwd : trees.peek(root).descriptor.cwd, workspace.worktrees.home);
  }

  private async mergeAll(request: MergeRequest, signal: AbortSignal): Promise<MergeResult[]> {
    const { workspace } = this.parts;
    const tasks = request.ids.map((id) => this.taskOf(id));
    const cwd = request.asker ? this.taskOf(request.asker).cwd : this.parts.cwd;
    const ready = tasks.filter((task) => !whySkipped(task));
    const tops = new Map(ready.map((task) => [task, repositoryFor(task.cwd).top]));
    const targets: [Git, Target][] = [];
    for (const top of new Set(ready.length > 0 ? tops.values() : [cwd])) {
      const git = await Git.open(workspace.processes, repositoryFor(top));
      const target = new Target(git, request.into);
      await target.verify();
      if (request.onlyOurBranches && !(await target.isOurs()))
        throw unauthorized(`The branch ${request.into} is the user's own. Merge into a new one.`);
      targets.push([git, target]);
    }

    const outcomes = new Map<string, TaskOutcome>();
    await mkdir(workspace.worktrees.home, { recursive: true, mode: 0o700 });
    for (const [git, target] of targets) {
      const own = ready.filter((task) => tops.get(task) === git.repository.top);
      const landing = new Landing(this.parts, { ...request, git, target, cwd, signal });
      if (own.length > 0) for (const [id, outcome] of await landing.run(own)) outcomes.set(id, outcome);
    }
    return tasks.map((task) => {
      const { id, label, result } = task;
      const branch = result?.artifacts.find((each) => each.type === 'branch')?.name;
      return {
        id,
        label,
        ...(outcomes.get(id) ?? { status: 'skipped', branch, diagnostic: whySkipped(task) ?? null }),
      };
    });
  }
}
