import { type Artifact, patchIn } from '../../contract/result.js';
import { type Git, toText } from '../../workspace/git/git.js';
import { branchAt, UNCOMMITTED } from '../../workspace/worktrees/branches.js';
import { patchedTree } from '../../workspace/worktrees/patches.js';
import { sourceOfPatch } from '../read/merged.js';
import { commitOf } from './kept-commits.js';

/** Edits, as the difference between two commits. A branch and a cluster worker's patch both come to this. */
export interface Change {
  base: string;
  tip: string;
  /** The same for the same edits. */
  source: string;
  /** The edits of its earlier turns are on the target, and are no part of this. */
  isRevision?: true;
}

export interface Merged {
  /** With markers in the files that conflict. */
  tree: string;
  conflicts: string[];
}

/** Gives nothing if the child has no edits, or their commit is gone. `index` is a scratch file. */
export async function changeOf(
  git: Git,
  id: string,
  artifacts: Artifact[],
  index: string,
): Promise<Change | undefined> {
  const patch = patchIn(artifacts);
  if (!patch) {
    const tip = await commitOf(git, id);
    return tip ? { ...(await branchAt(id, git, tip)), source: tip } : undefined;
  }
  const base = await git.lookUp('HEAD');
  const tip = await git.commit(await patchedTree(git, index, base, patch), base, 'A patch');
  return { base, tip, source: sourceOfPatch(patch) };
}

export const isAncestor = async (git: Git, older: string, newer: string): Promise<boolean> =>
  (await git.tryRun(['merge-base', '--is-ancestor', older, newer])).status === 0;

/** Only what the change itself did is merged, so what its base has beyond `onto` stays out. No working file is touched. */
export async function mergeOnto(
  git: Git,
  onto: string,
  { base, tip }: Pick<Change, 'base' | 'tip'>,
  markers: 'merge' | 'diff3' = 'merge',
): Promise<Merged> {
  // Both sides then have `base` as their nearest ancestor.
  return mergeCommits(git, await git.commit(`${onto}^{tree}`, base, 'The target'), tip, markers);
}

export async function mergeCommits(git: Git, ours: string, tip: string, markers = 'merge'): Promise<Merged> {
  const args = ['-c', `merge.conflictStyle=${markers}`, 'merge-tree', '--write-tree', '-z', '--name-only', ours, tip];
  const { status, output, failure } = await git.tryRun(args);
  const [tree = '', ...rest] = output.split('\0');
  if (!/^[\da-f]+$/.test(tree)) throw new Error(`git could not merge ${tip}: ${failure}`);
  const files = rest.slice(0, rest.indexOf('')).map(toText);
  // Some conflicts, such as a folder that was split in two, belong to no file.
  return { tree, conflicts: status === 0 || files.length > 0 ? files : ['.'] };
}

export const combinedMessage = (root: string): string => `Edits of earlier tasks\n\nOffshoot-Root: ${root}`;

/** What a base was before the edits of earlier tasks were added to it. */
export async function rootOf(git: Git, base: string): Promise<string> {
  const message = await git.run(['rev-list', '-1', '--format=%B', base]);
  return /^Offshoot-Root: ([\da-f]+)$/m.exec(message)?.[1] ?? base;
}

/** The files that the change edits although the user had uncommitted work in them, which `onto` still lacks. */
export async function uncommittedIn(git: Git, onto: string, { base, tip }: Change): Promise<string[]> {
  const root = await rootOf(git, base);
  const [subject, parent] = (await git.run(['rev-list', '-1', '--no-commit-header', '--format=%s%n%P', root])).split(
    '\n',
  );
  if (subject !== UNCOMMITTED || !parent) return [];
  const edited = await git.changedPaths(base, tip);
  const others = await Promise.all([parent, onto].map((other) => git.changedPaths(root, other)));
  return edited.filter((path) => others.every((paths) => paths.includes(path)));
}

/** Those of the files that still have the markers of a conflict. */
export async function withMarkers(git: Git, commit: string, files: string[]): Promise<string[]> {
  if (files.length === 0) return [];
  const args = ['--literal-pathspecs', 'grep', '-lzE', MARKER, commit, '--', ...files];
  return (await git.list(args, { isQuery: true })).map((found) => toText(found).slice(commit.length + 1));
}

export const MARKER = '^(<{7,}|>{7,}) [0-9a-f]{40}';
