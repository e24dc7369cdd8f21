import { join } from 'node:path';
import type { FileRules } from '../../contract/policy.js';
import { isWithin } from '../../util/files/paths.js';
import type { Git } from '../git/git.js';
import { Access } from '../sandbox/access.js';
import { isSecretFile } from '../sandbox/scan.js';
import { UNCOMMITTED } from './branches.js';
import { writtenSince } from './prepare.js';
import { snapshot } from './snapshot.js';

/**
 * HEAD, or a commit on top of it with the uncommitted work. Untracked secrets and `environments` stay out of history.
 * `index` is a scratch file, and `readyAt` is from the checkout's record if that is itself a child's worktree.
 */
export async function startingCommit(
  git: Git,
  index: string,
  rules: FileRules,
  environments: string[],
  readyAt?: number,
): Promise<string> {
  const isOwn = writtenSince(readyAt);
  const isInstalled = (path: string): boolean =>
    environments.some((each) => isWithin(join(git.repository.top, each), path));
  const access = new Access({ cwd: git.repository.top, sandbox: 'read-only', rules: { ...rules, allowRead: [] } });
  const tree = await snapshot(git, {
    index,
    skipsUnfiltered: true,
    takes: (path) => !isInstalled(path) && isOwn(path) && !access.isSecret(path, false) && !isSecretFile(access, path),
  });
  const found = await git.run(['cat-file', '--batch'], { input: 'HEAD\n' });
  const [, head = '', headTree] = /^(\w+) commit \d+\ntree (\w+)/.exec(found) ?? [];
  if (headTree === tree) return head;
  // With HEAD's date, siblings get the very same commit, and so merge with each other cleanly.
  const date = `@${/^committer .*> (\d+ \S+)$/m.exec(found)?.[1] ?? '0 +0000'}`;
  return git.commit(tree, head, UNCOMMITTED, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
}
