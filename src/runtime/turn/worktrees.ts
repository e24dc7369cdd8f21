import type { Artifact } from '../../contract/result.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';
import { titleOf } from '../child/title.js';

/** Gives a child with `isolation` its worktree, and keeps the edits when its turn ends. */
export interface Worktrees {
  enter(child: Child, signal: AbortSignal): Promise<string>;
  leave(child: Child): Promise<Artifact[]>;
  /** Drops the edits of the child's latest turn. */
  dropEdits(child: Child): Promise<void>;
}

/** Keeps the edits on a branch. A child that does not work on this machine needs no worktree here. */
export function branchWorktrees(
  workspace: Pick<Workspace, 'worktrees'>,
  worksHere: (child: Child) => boolean,
): Worktrees {
  return {
    async enter(child, signal) {
      const { cwd, base, profile } = child.descriptor;
      return worksHere(child)
        ? workspace.worktrees.enter(child.id, cwd, {
            base,
            signal,
            sandbox: profile.policy.sandbox,
            mayHaveEdits: child.status.hasReplied,
          })
        : cwd;
    },
    leave: async (child) =>
      worksHere(child)
        ? workspace.worktrees.leave(
            child.id,
            child.descriptor.cwd,
            child.status.artifacts,
            child.status.turn,
            titleOf(child.status),
          )
        : [],
    async dropEdits(child) {
      if (worksHere(child)) await workspace.worktrees.dropEdits(child.id, child.descriptor.cwd, child.status.turn);
    },
  };
}
