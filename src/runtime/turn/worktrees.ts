import type { Artifact } from '../../contract/result.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Child } from '../child/child.js';

/** Gives a child with `isolation` its worktree, and keeps the edits when its turn ends. */
export interface Worktrees {
  enter(child: Child): Promise<string>;
  leave(child: Child): Promise<Artifact[]>;
}

/** Keeps the edits on a branch. A child that does not work on this machine needs no worktree here. */
export function branchWorktrees(
  workspace: Pick<Workspace, 'worktrees'>,
  worksHere: (child: Child) => boolean,
): Worktrees & { dropEdits(child: Child): Promise<void> } {
  return {
    enter: async (child) => (worksHere(child) ? workspace.worktrees.enter(child.id, child.descriptor.cwd) : child.cwd),
    leave: async (child) =>
      worksHere(child)
        ? workspace.worktrees.leave(child.id, child.descriptor.cwd, child.status.artifacts, child.status.turn)
        : [],
    async dropEdits(child) {
      if (worksHere(child)) await workspace.worktrees.dropEdits(child.id, child.descriptor.cwd, child.status.turn);
    },
  };
}
