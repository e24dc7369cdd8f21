// A merged task's branch is deleted, but a ref outside the branches keeps its commit until `gc` removes its run.
import { existsSync } from 'node:fs';
import type { Processes } from '../../process/processes.js';
import { attempt } from '../../util/errors.js';
import { Git } from '../../workspace/git/git.js';
import { branchOf, nameOf } from '../../workspace/worktrees/branches.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';

const KEPT = 'refs/offshoot';

export const keepCommit = (git: Git, run: string, author: string, commit: string): Promise<void> =>
  git.updateRef([`${KEPT}/${run}/${nameOf(author)}`, commit]);

/** The commit with a child's edits, on its branch or kept by any run. It is empty if there is none. */
export async function commitOf(git: Git, author: string): Promise<string> {
  const kept = ['for-each-ref', '--count=1', '--format=%(objectname)', `${KEPT}/*/${nameOf(author)}`];
  return (await git.lookUp(`refs/heads/${branchOf(author)}`)) || git.run(kept);
}

export async function dropKeptCommits(processes: Processes, runs: string[], folders: string[]): Promise<void> {
  const removed = new Set(runs);
  const found = folders.flatMap((folder) => (existsSync(folder) && attempt(() => repositoryFor(folder))) || []);
  for (const repository of new Map(found.map((each) => [each.commonDir, each])).values()) {
    const git = Git.forObjects(processes, repository);
    const refs = (await git.run(['for-each-ref', '--format=%(refname)', KEPT])).split('\n');
    const input = refs.flatMap((ref) => (removed.has(ref.split('/')[2] ?? '') ? `delete ${ref}\n` : [])).join('');
    if (input) await git.run(['update-ref', '--stdin'], { input });
  }
}
