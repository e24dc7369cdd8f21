import type { Artifact } from '../../contract/result.js';
import { Git } from '../../workspace/git/git.js';
import type { Workspace } from '../../workspace/workspace.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { isSameRepository } from '../after/order.js';
import type { Child } from '../child/child.js';
import { bodyOf, ofLatestTurn, subjectOf, taskAccountOf } from '../child/commit-message.js';
import type { Trees } from '../tree/trees.js';

/** Gives a child with `isolation` its worktree, and keeps the edits when its turn ends. */
export interface Worktrees {
  enter(child: Child, signal: AbortSignal): Promise<string>;
  /** Gives a commit for the child to start from, which holds the edits of these tasks. */
  combine(child: Child, tasks: string[], trees: Trees): Promise<string>;
  leave(child: Child): Promise<Artifact[]>;
  /** Drops the edits of the child's latest turn. */
  dropEdits(child: Child): Promise<void>;
}

export const NOT_ON_WORKERS =
  "A cluster worker starts from its own checkout, so a task there cannot build on another's edits.";

/** Keeps the edits on a branch. A child that does not work on this machine needs no worktree here. */
export function branchWorktrees(
  workspace: Pick<Workspace, 'worktrees' | 'processes'>,
  worksHere: (child: Child) => boolean,
): Worktrees {
  return {
    async enter(child, signal) {
      const { cwd, base, profile } = child.descriptor;
      return worksHere(child)
        ? workspace.worktrees.enter(child.id, cwd, {
            base: child.status.base ?? base,
            signal,
            sandbox: profile.policy.sandbox,
            mayHaveEdits: child.status.hasReplied,
          })
        : cwd;
    },
    async combine(child, ids, trees) {
      if (!worksHere(child)) throw new Error(NOT_ON_WORKERS);
      const { worktrees, processes } = workspace;
      const { id, cwd, base } = child.descriptor;
      const [{ combine }, { mergeableOf }] = await Promise.all([
        import('../merge/combine.js'),
        import('../merge/mergeable.js'),
      ]);
      const own = mergeableOf(id, trees, worktrees.home);
      const tasks = ids
        .map((each) => mergeableOf(each, trees, worktrees.home))
        .filter((each) => isSameRepository(each.cwd, own.cwd));
      const git = await Git.open(processes, repositoryFor(cwd));
      return combine(git, base ?? (await worktrees.startOf(id, git)), tasks, worktrees.pathOf(id, '.index'));
    },
    leave: async (child) =>
      worksHere(child)
        ? workspace.worktrees.leave(
            child.id,
            child.descriptor.cwd,
            child.status.artifacts,
            child.status.turn,
            (files) => {
              const account = ofLatestTurn(taskAccountOf(child.status));
              return `${subjectOf(account, files)}\n\n${bodyOf(account)}`;
            },
          )
        : [],
    async dropEdits(child) {
      if (worksHere(child)) await workspace.worktrees.dropEdits(child.id, child.descriptor.cwd, child.status.turn);
    },
  };
}
