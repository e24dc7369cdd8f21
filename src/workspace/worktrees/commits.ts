// A child's edits as commits on its branch.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Artifact } from '../../contract/result.js';
import { messageOf } from '../../util/errors.js';
import type { Git } from '../git/git.js';
import { type Branch, branchOf, findBranch, trailerOf, turnTrailerOf } from './branches.js';
import { changedFiles } from './patches.js';
import { writtenSince } from './prepare.js';
import { pathsOf, type WorktreeRecord } from './record.js';
import { snapshot } from './snapshot.js';

/** Gives the branch, unless this turn has changed nothing. `index` is a scratch file. */
export async function commitEdits(
  childId: string,
  git: Git,
  record: WorktreeRecord,
  reported: readonly Artifact[],
  index: string,
  message: (files: string[]) => string,
): Promise<Branch | undefined> {
  const { worktree, base, start, readyAt } = record;
  try {
    const forced = pathsOf(record, reported);
    const tree = await snapshot(git, { index, flattens: true, forced, takes: writtenSince(readyAt) });
    const files = await git.changedPaths(start, tree);
    if (files.length === 0) return undefined;
    const text = `${message(files)}\n${trailerOf(childId)}${base}`;
    // A key that is locked must not cost the edits. A merge signs them anew, or fails.
    const tip = await git.commitAsUser(tree, start, text).catch(() => git.commitAsUser(tree, start, text, false));
    const ref = `refs/heads/${branchOf(childId)}`;
    // Only we write this branch, so a lock on it is left from our own crash.
    await rm(join(worktree.commonDir, `${ref}.lock`), { force: true }).catch(() => {});
    await git.updateRef([ref, tip]);
    return { tip, base };
  } catch (error) {
    throw new Error(`The edits could not be committed, and are still in ${worktree.top}: ${messageOf(error)}`);
  }
}

/** Takes the edits of the child's latest turn off its branch. */
export async function dropTurn(childId: string, git: Git, turn: number): Promise<void> {
  const branch = await findBranch(childId, git);
  if (!branch) return;
  const { base, tip } = branch;
  const ofTurn = await git.run(['rev-list', `--grep=^${turnTrailerOf(childId, turn)}$`, `${base}..${tip}`]);
  const first = ofTurn.match(/[\da-f]+/g)?.at(-1);
  const before = turn === 1 ? base : first ? await git.lookUp(`${first}^`) : tip;
  const ref = `refs/heads/${branchOf(childId)}`;
  await git.updateRef(before === base ? ['-d', ref] : [ref, before]);
}

export async function artifactsOf(
  childId: string,
  git: Git,
  branch: Branch | undefined,
  prefix: string,
): Promise<Artifact[]> {
  if (!branch) return [];
  return [{ type: 'branch', name: branchOf(childId) }, ...(await changedFiles(git, branch.base, branch.tip, prefix))];
}
