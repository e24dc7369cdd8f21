import { existsSync } from 'node:fs';
import type { Artifact } from '../../contract/result.js';
import type { Git } from '../git/git.js';
import { IGNORED, keepIgnored, portableIgnored } from './ignored.js';
import { changedFiles, makePatch } from './patches.js';
import { writtenSince } from './prepare.js';
import { leftBeside, pathsOf, type WorktreeRecord } from './record.js';
import { snapshot } from './snapshot.js';

/** A worktree's edits in a form that can go to another machine. `beside` names a path next to the worktree. */
export async function diffOf(
  git: Git,
  record: WorktreeRecord,
  reported: readonly Artifact[],
  isLast: boolean,
  beside: (ending: string) => string,
): Promise<Artifact[]> {
  const store = (forced: string[]): Promise<string> =>
    snapshot(git, {
      index: beside('.index'),
      flattens: isLast,
      forced,
      takes: writtenSince(record.readyAt),
    });
  const patch = (from: string, to: string): Promise<string> => makePatch(git, from, to, beside('.attributes'));
  const written = pathsOf(record, reported);
  const tree = await store(written);
  const artifacts: Artifact[] = [
    { type: 'patch', diff: await patch(record.base, tree) },
    ...(await changedFiles(git, record.base, tree, record.prefix)),
  ];
  if (!isLast) return artifacts;

  // Ignored files get their own patch, since it fails to apply if one, such as a build's output, exists already.
  const portable = await portableIgnored(git, leftBeside(record, written));
  const sent = [...written, ...portable];
  if (portable.length > 0) artifacts.push({ type: 'ignored-files', patch: await patch(tree, await store(sent)) });
  const kept = beside(IGNORED);
  await keepIgnored(git, kept, leftBeside(record, sent));
  return existsSync(kept) ? [...artifacts, { type: 'ignored', path: kept }] : artifacts;
}
