import { type Artifact, patchIn } from '../../contract/result.js';
import { messageOf } from '../../util/errors.js';
import type { Logger } from '../../util/logger.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';
import { NOT_ON_WORKERS, type Worktrees } from '../turn/worktrees.js';

/**
 * A cluster worker's worktrees. Its disk may be lost at any moment, so their edits go to the submitter as a patch with
 * the step that made them, and the next worker starts from that.
 */
export class Patches implements Worktrees {
  private readonly open = new Map<string, { origin: string; cwd: Promise<string>; saved: string }>();
  private readonly changed = new Set<Child>();

  constructor(
    private readonly workspace: Pick<Workspace, 'worktrees'>,
    private readonly log: Logger,
  ) {}

  enter({ status: { descriptor, artifacts, results } }: Pick<Child, 'status'>): Promise<string> {
    const { id, cwd: origin } = descriptor;
    const saved = patchIn(artifacts) ?? patchIn(results.at(-1)?.artifacts ?? []) ?? '';
    const worktree = this.open.get(id) ?? { origin, cwd: this.workspace.worktrees.restore(id, origin, saved), saved };
    this.open.set(id, worktree);
    return worktree.cwd;
  }

  combine(): never {
    throw new Error(NOT_ON_WORKERS);
  }

  async leave({ id, status }: Child): Promise<Artifact[]> {
    await this.enter({ status });
    const artifacts = await this.workspace.worktrees.diff(id, status.artifacts, true).catch((error) => {
      // The edits are nowhere else, so the worktree is left where the diagnostic says that it is.
      this.open.delete(id);
      throw error;
    });
    await this.discard(id);
    return artifacts;
  }

  dropEdits({ id }: Child): Promise<void> {
    return this.discard(id);
  }

  /** A tool of this child has returned, and may have changed the worktree that it works in. */
  touch(child: Child): void {
    const owner = [child, ...child.ancestors()].find(({ id }) => this.open.has(id));
    if (owner && child.descriptor.profile.policy.sandbox !== 'read-only') this.changed.add(owner);
  }

  save(): Promise<void> | undefined {
    const owners = [...this.changed];
    this.changed.clear();
    return owners.length > 0 ? Promise.all(owners.map((owner) => this.saveOne(owner))).then(() => {}) : undefined;
  }

  async close(): Promise<void> {
    for (const id of [...this.open.keys()].reverse()) await this.discard(id);
  }

  private async saveOne(owner: Child): Promise<void> {
    const worktree = this.open.get(owner.id);
    if (!worktree) return;
    try {
      const diff = patchIn(await this.workspace.worktrees.diff(owner.id, owner.status.artifacts, false)) ?? '';
      if (diff === worktree.saved || !this.open.has(owner.id)) return;
      worktree.saved = diff;
      owner.record({ type: 'artifact', artifact: { type: 'patch', diff } });
    } catch (error) {
      // Another tool may be moving files just now. Its result will make us try again.
      this.log('warn', `The edits of ${owner.id} could not be saved yet: ${messageOf(error)}`);
    }
  }

  private async discard(id: string): Promise<void> {
    const worktree = this.open.get(id);
    this.open.delete(id);
    // The submitter has its edits, so it does not matter to the child if the folder cannot be removed.
    if (worktree) await this.workspace.worktrees.discard(id, worktree.origin).catch(() => {});
  }
}
