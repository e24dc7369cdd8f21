import { messageOf } from '../../contract/errors.js';
import type { Artifact } from '../../contract/result.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';
import type { Life } from '../child/status.js';
import type { Trees } from '../tree/trees.js';

/**
 * A borrower's worktrees. Its disk may be lost at any moment, so their edits go home as a patch with the step that made
 * them, and the next borrower starts from that.
 */
export class Patches {
  /** Each worktree that is open here, and the patch that home has of it. */
  private readonly open = new Map<string, { origin: string; cwd: Promise<string>; saved: string }>();
  private readonly changed = new Set<Child>();

  constructor(
    private readonly base: Workspace,
    private readonly trees: Trees,
  ) {}

  readonly workspace = (): Workspace => ({
    ...this.base,
    enterWorktree: (id) => this.enter(this.trees.peek(id)),
    leaveWorktree: async (id, _, reported = []) => {
      await this.enter(this.trees.peek(id));
      const artifacts = await this.base.diffWorktree(id, reported, true).catch((error) => {
        // The edits are nowhere else, so the worktree is left where the diagnostic says that it is.
        this.open.delete(id);
        throw error;
      });
      await this.discard(id);
      return artifacts;
    },
  });

  enter({ descriptor: { id, cwd: origin }, artifacts, results }: Life): Promise<string> {
    const saved = patchIn(artifacts) ?? patchIn(results.at(-1)?.artifacts ?? []) ?? '';
    const worktree = this.open.get(id) ?? { origin, cwd: this.base.restoreWorktree(id, origin, saved), saved };
    this.open.set(id, worktree);
    return worktree.cwd;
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
      const diff = patchIn(await this.base.diffWorktree(owner.id, owner.life.artifacts, false)) ?? '';
      if (diff === worktree.saved || !this.open.has(owner.id)) return;
      worktree.saved = diff;
      owner.record({ type: 'artifact', artifact: { type: 'patch', diff } });
    } catch (error) {
      // Another tool may be moving files just now. Its own result brings the next try.
      owner.supervisor.log('warn', `The edits of ${owner.id} could not be saved yet: ${messageOf(error)}`);
    }
  }

  private async discard(id: string): Promise<void> {
    const worktree = this.open.get(id);
    this.open.delete(id);
    // Its edits are at home, so a folder that resists removal costs the child nothing.
    if (worktree) await this.base.discardWorktree(id, worktree.origin).catch(() => {});
  }
}

const patchIn = (artifacts: readonly Artifact[]): string | undefined =>
  artifacts.find((each) => each.type === 'patch')?.diff;
