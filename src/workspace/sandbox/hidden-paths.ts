// Tells a command that failed for want of a path which setting would show it.

import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, relative, resolve } from 'node:path';
import { attempt } from '../../util/errors.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';
import { firstFew } from '../../util/text.js';
import { Access, type AccessScope } from './access.js';
import { movePath, worktreeAround } from './origin.js';
import type { Reach } from './reach.js';
import { scanFolder } from './scan.js';
import { SYSTEM } from './toolchains.js';

const MISSED =
  /no such file|not found|not exist|n't exist|cannot (find|open|access)|can't open|ENOENT|not permitted|permission denied/i;
const PATH = /[\w.@+~-]*(?:\/[\w.@+-]+)+|\.env[\w.-]*/g;
const ALWAYS_THERE = [...SYSTEM, '/dev', '/proc', '/run/offshoot'];
const MAX_PATHS = 200;
const MAX_NOTES = 3;
const MAX_SECRETS = 8;

interface PathNote {
  text: string;
  /** No child can make such a path, whereas it may build an ignored file that its worktree lacks. */
  isBeyondSandbox?: boolean;
}

/** A sentence for each path that the output complains of, and that exists for the user but not for the command. */
export function notesOnHiddenPaths(output: string, scope: AccessScope, { worktree, readable }: Reach): PathNote[] {
  const complaints = output.split('\n').filter((line) => line.length < 2000 && MISSED.test(line));
  const named = new Set(complaints.flatMap((line) => line.match(PATH) ?? []).map((path) => path.replace(/\.$/, '')));
  const access = new Access(scope);
  const shown = [access.root, ...ALWAYS_THERE, ...readable];

  function noteOn(given: string): PathNote | undefined {
    const asked = resolve(access.root, given.replace(/^~(?=\/)/, homedir()));
    const users = worktree ? movePath(asked, [[worktree.top, worktree.checkout]]) : asked;
    const isOwnSecret = isWithin(access.root, asked) && access.isSecret(asked, false) && !access.isHidden(users);
    if (isOwnSecret && scope.sandbox !== 'full-access' && existsSync(asked))
      return { text: noteOnSecrets([access.show(asked)]) };
    if (!existsSync(users) || access.isSecret(realOrSame(users), true) || access.isSecret(users, false))
      return undefined;
    if (worktree && isWithin(worktree.checkout, users)) {
      const name = relative(worktree.checkout, users);
      if (!existsSync(resolve(worktree.top, name)))
        return {
          text: `${name} is in the user's checkout, but not in this worktree. If git ignores it, worktree.copy: [${name}] in the config brings it along.`,
        };
      if (isWithin(access.root, resolve(worktree.top, name))) return undefined;
    }
    const isShown = shown.some((folder) => isWithin(folder, users) || isWithin(users, folder));
    if (scope.sandbox === 'full-access' || isShown) return undefined;
    const isFolder = attempt(() => statSync(users).isDirectory());
    const folder = isFolder || isWithin(dirname(users), homedir()) ? users : dirname(users);
    const text = `${users} exists, but the sandbox hides it. The user can show it with --readable ${folder}, or readable in the config.`;
    return { text, isBeyondSandbox: true };
  }
  return [...named]
    .slice(0, MAX_PATHS)
    .flatMap((path) => noteOn(path) ?? [])
    .slice(0, MAX_NOTES);
}

/** A test that cannot read its certificate's key seldom says so. In a worktree, such files are committed or were asked for. */
export async function noteOnHiddenFixtures(scope: AccessScope): Promise<string | undefined> {
  const access = new Access(scope);
  if (scope.sandbox === 'full-access' || !worktreeAround(access.root)) return undefined;
  const secrets = (await scanFolder(access)).secrets.filter((path) => !access.isHidden(path));
  return secrets.length > 0 ? noteOnSecrets(secrets.map((path) => access.show(path)).sort()) : undefined;
}

function noteOnSecrets(names: string[]): string {
  const listed = firstFew(names, MAX_SECRETS);
  return `The sandbox hides files that look like secrets. If the tests need them, the user can show them with allowRead: [${listed}] in the config.`;
}
