import { isUtf8 } from 'node:buffer';
import { rm, writeFile } from 'node:fs/promises';
import { posix } from 'node:path';
import type { Artifact } from '../../contract/result.js';
import { type Git, toText } from '../git/git.js';
import { withIndex } from './scratch-index.js';

const MAX_PATCH_BYTES = 32 * 2 ** 20;

/** By their paths from the child's folder, which is at `prefix`. */
export async function changedFiles(git: Git, from: string, to: string, prefix: string): Promise<Artifact[]> {
  const files = await git.list(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to]);
  return files.map((file) => ({ type: 'file', path: posix.relative(`/${prefix}`, `/${toText(file)}`) }));
}

/** A patch travels as JSON, so one that would not be UTF-8 is made again in git's binary form, by way of `scratch`. */
export async function makePatch(git: Git, from: string, to: string, scratch: string): Promise<string> {
  const args = ['diff-tree', '-r', '-p', '--binary', '--no-renames', '--no-ext-diff', '--no-textconv', from, to];
  let patch = Buffer.from(await git.run(args), 'latin1');
  if (!isUtf8(patch)) {
    await writeFile(scratch, '* -diff\n');
    patch = Buffer.from(await git.run(['-c', `core.attributesFile=${scratch}`, ...args]), 'latin1');
    await rm(scratch);
  }
  if (!isUtf8(patch)) throw new Error("a file is not UTF-8, and the repository's attributes force it to be text");
  if (patch.length > MAX_PATCH_BYTES) throw new Error('they come to a patch of more than 32 MB');
  return patch.length > 0 ? `${patch}\n` : '';
}

export async function applyPatch(git: Git, patch: string): Promise<void> {
  await git.run(['apply', '--whitespace=nowarn'], { input: Buffer.from(patch).toString('latin1') });
}

/** The tree that a patch makes of a commit. It touches no working file, and `index` is a scratch file. */
export async function patchedTree(git: Git, index: string, commit: string, patch: string): Promise<string> {
  return withIndex(index, async (env) => {
    await git.run(['read-tree', commit], { env });
    const input = Buffer.from(patch).toString('latin1');
    if (patch) await git.run(['apply', '--cached', '--3way', '--whitespace=nowarn'], { env, input });
    return await git.run(['write-tree', '--missing-ok'], { env });
  });
}
