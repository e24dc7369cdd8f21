import { notResumable } from '../../contract/errors.js';
import type { Git } from '../../workspace/git/git.js';
import { branchOf } from '../../workspace/worktrees/branches.js';
import { ALL_BRANCHES, Merges } from '../read/merged.js';
import { commitOf } from './kept-commits.js';
import { checkoutOf } from './target.js';

/**
 * Readies a task's edits for another turn. If they are merged, it gives the tip of a branch that has them, `into` if it
 * can, and the task's own branch goes. Otherwise the turn goes on from that own branch.
 */
export async function whereWorkIs(git: Git, id: string, into: string | undefined): Promise<string | undefined> {
  const branch = branchOf(id);
  const ref = `refs/heads/${branch}`;
  const folder = await checkoutOf(git, branch);
  if (folder) throw notResumable(`Its branch ${branch} is checked out in ${folder}. Switch away from it first.`);
  const own = await git.lookUp(ref);
  const target = into && (await git.lookUp(`refs/heads/${into}`));
  const merge = (target && (await Merges.in(git, [target])).of(id)) || (await Merges.in(git, ALL_BRANCHES)).of(id);
  if (merge && !merge.isReverted && (!own || own === merge.source)) {
    if (own) await git.updateRef(['-d', ref, own]);
    return git.lookUp(`${merge.branch}^{commit}`);
  }
  if (own) return undefined;
  const kept = await commitOf(git, id);
  if (!kept) throw notResumable(`Its branch ${branch} is gone, and no other branch has its edits.`);
  await git.updateRef([ref, kept, '']);
  return undefined;
}
