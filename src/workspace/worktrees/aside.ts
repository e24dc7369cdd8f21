import { join } from 'node:path';
import type { Artifact } from '../../contract/result.js';
import type { Git } from '../git/git.js';
import { statOf } from '../sandbox/stamps.js';
import { branchOf } from './branches.js';

interface Move {
  to: string;
  seconds: number;
  action: string;
}

/** The latest first. Git is asked, since a reftable repository has no log files. */
async function movesOf(git: Git, ref: string): Promise<Move[]> {
  const log = await git.run([
    'log',
    '--walk-reflogs',
    '--ignore-missing',
    '--no-show-signature',
    '--date=unix',
    '--format=%H %gd %gs',
    ref,
    '--',
  ]);
  return [...log.matchAll(/^(\w+) \S+@\{(\d+)\} (.*)$/gm)].map(([, to = '', seconds, action = '']) => ({
    to,
    seconds: Number(seconds),
    action,
  }));
}

/** Work that a child's own git commands took out of its files: a commit that it left behind, and its stashes. */
export async function setAside(childId: string, git: Git, turn: number): Promise<Artifact[]> {
  const { gitDir } = git.repository;
  const moves = await movesOf(git, 'HEAD');
  const found: Artifact[] = [];

  const commit = moves.find(({ action }) => action.startsWith('commit'))?.to;
  const isKept = (): Promise<string> => git.run(['merge-base', `${commit}`, 'HEAD'], { isQuery: true }).catch(() => '');
  if (
    commit &&
    (await isKept()) !== commit &&
    (await git.tryRun(['diff-index', '--quiet', commit, '--'])).status !== 0
  ) {
    const name = `${branchOf(childId)}-aside-${turn}`;
    await git.updateRef([`refs/heads/${name}`, commit]);
    found.push({ type: 'aside', name, note: `a commit that it left behind is on the branch ${name}` });
  }

  // All worktrees share one stash, but stashing also sets ORIG_HEAD in the one that it was done in.
  const timeOf = (file: string): number => Math.floor((statOf(join(gitDir, file))?.mtimeMs ?? 0) / 1000);
  const isInTable = timeOf('reftable') > 0 && (await git.lookUp('ORIG_HEAD'));
  const lastReset = timeOf(isInTable ? 'reftable' : 'ORIG_HEAD');
  for (const { to: name, seconds } of lastReset ? (await movesOf(git, 'refs/stash')).reverse() : [])
    if (seconds >= timeOf('gitdir') && seconds <= lastReset + 1)
      found.push({
        type: 'aside',
        name,
        note: `edits were stashed; git stash apply ${name.slice(0, 12)} brings them back`,
      });
  return found;
}
