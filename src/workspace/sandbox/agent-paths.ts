import { existsSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import type { Processes } from '../../process/processes.js';
import { pathsIn } from '../../util/files/io.js';
import { isWithin, outermost, realPath } from '../../util/files/paths.js';
import { repositoryAt } from '../git/repository.js';
import { Access, type AccessScope } from './access.js';
import { censorHistories } from './git-history.js';
import type { Reach } from './reach.js';
import { scanFolder, secretsIn } from './scan.js';
import { isStandIn } from './stand-ins.js';
import { SYSTEM, SYSTEM_SECRETS } from './toolchains.js';

export interface SandboxPaths {
  /** All that may be read besides the folder: the system, the toolchains, the agent's program and git's history. */
  readable: string[];
  isWritable: boolean;
  /** Build caches, which lie outside the folder. */
  caches: string[];
  /** Inside the folder, but never written. */
  locked: string[];
  hidden: string[];
  env: Record<string, string>;
}

/** Logins that lie below the top of the home folder. */
const LOGINS = [
  ...['.codex/auth.json', '.claude/.credentials.json', '.gemini/oauth_creds.json', '.local/share/opencode/auth.json'],
  ...['.dsh', '.docker/config.json', '.config/gh', '.config/gcloud', '.cargo/credentials.toml', '.npmrc'],
];

const MACOS_TOOLS = ['/Library/Developer', '/Library/Frameworks', '/Applications/Xcode.app'];

export async function sandboxPaths(
  processes: Processes,
  scope: AccessScope,
  reach: Reach,
  agent: { readable: string[]; home: string },
): Promise<SandboxPaths> {
  const { sandbox, rules } = scope;
  const { home } = agent;
  const access = new Access(scope);
  const { root } = access;
  const found = await scanFolder(access);
  const secrets = secretsIn(access, found);
  const commonDir = repositoryAt(root)?.commonDir;
  const histories = await censorHistories(processes, access, found);
  const copies = histories.flatMap(({ copy }) => copy ?? []);
  const caches = reach.caches.flatMap(({ folder, inPlaceOf }) => (inPlaceOf ? [] : folder));
  const readable = [
    ...[...(commonDir && !isWithin(root, commonDir) ? [commonDir] : []), ...copies],
    ...[...SYSTEM, ...MACOS_TOOLS, ...reach.readable, ...agent.readable],
    ...(reach.worktree?.borrowed.map(({ source }) => source) ?? []),
  ].filter((path) => existsSync(path));
  // A worktree lies inside the state folder, whose other contents are hidden all the same.
  const ours = rules.hidden.flatMap((path) => (isWithin(path, root) ? pathsIn(path) : path));
  const personal = pathsIn(home).filter((path) => access.isSecret(path, false));
  const hidden = [
    ...[
      ...secrets,
      ...reach.hidden,
      ...ours,
      ...personal,
      ...LOGINS.map((path) => join(home, path)),
      ...SYSTEM_SECRETS,
    ],
    // Git refuses a repository whose folder of objects it cannot enter, so only what is in there is hidden.
    ...histories.flatMap(({ objects }) => pathsIn(objects)).filter((path) => basename(path) !== 'info'),
  ]
    .filter((path) => existsSync(path) && !isStandIn(path))
    .map(realPath)
    .filter((path) => ![root, ...caches].some((kept) => isWithin(path, kept)))
    .filter((path) => [root, ...readable].some((folder) => isWithin(realPath(folder), path)));
  const isWritable = sandbox === 'workspace-write' && !access.isLocked(root);
  // An agent would guard a missing path with a stand-in, which other children would take for a real file.
  const locked = [...found.locked, ...rules.locked].filter(
    (path) => isWithin(root, path) && existsSync(path) && !isStandIn(path),
  );
  return {
    readable: outermost(readable),
    isWritable,
    caches,
    locked: outermost(locked).filter((path) => !looksLikePattern(path)),
    // Agents can hide what a pattern matches, but cannot lock it.
    hidden: outermost([...hidden, ...(isWritable ? locked.filter(looksLikePattern) : [])]),
    env: copies.length > 0 ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: copies.join(delimiter) } : {},
  };
}

/** Agents take a path such as `app/[id]/.env` for a pattern, and their sandboxes have no way to escape it. */
export const looksLikePattern = (path: string): boolean => /[*?[\]]/.test(path);

export function asPatterns(path: string): string[] {
  const pattern = path.replace(/[*[\]{}]/g, '?');
  return looksLikePattern(path) ? [pattern, `${pattern}/**`] : [path];
}
