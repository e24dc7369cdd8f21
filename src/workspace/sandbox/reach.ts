// What a child's commands reach besides its folder. Linux's sandbox, macOS's and each agent's are derived from it.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Processes } from '../../process/processes.js';
import { pathsIn } from '../../util/files/io.js';
import { isWithin, realPath, repositoryOf, upFrom } from '../../util/files/paths.js';
import { repositoryAt } from '../git/repository.js';
import { Access, type AccessScope } from './access.js';
import { type Cache, cachesOf } from './caches.js';
import { noteCargoPath } from './cargo.js';
import { downloadsOf } from './downloads.js';
import { usersGitSettings } from './git-settings.js';
import { type Worktree, worktreeAround } from './origin.js';
import { isVenv } from './python.js';
import { programsOf, redirectPython, redirectVariables } from './redirect.js';
import { scanFolder } from './scan.js';
import { toolchains } from './toolchains.js';

/** Every path in it is a real one on this machine, wherever a sandbox then shows it. */
export interface Reach {
  worktree?: Worktree;
  movesFolders: boolean;
  /** Besides the system's folders. */
  readable: string[];
  /** Secrets within those. */
  hidden: string[];
  /** These are written, and outlast the command. */
  caches: Cache[];
  /** A command's whole environment. */
  env: Record<string, string>;
}

interface Means {
  /** The sandbox can show a folder at another path, and so shows a worktree at its checkout's. */
  movesFolders?: boolean;
  /** For caches, if the sandbox cannot open ours because they lie in a hidden part of the child's folder. */
  scratch?: string;
  /** Commands have a list of hosts, and so may download packages. */
  hasHosts?: boolean;
}

export async function reachOf(
  processes: Processes,
  scope: AccessScope,
  usersEnv: Record<string, string>,
  { movesFolders = false, scratch, hasHosts }: Means = {},
): Promise<Reach> {
  const root = realPath(scope.cwd);
  const worktree = worktreeAround(root);
  const isConfined = scope.sandbox !== 'full-access';
  const isCovered = isConfined && isWithin(root, scope.rules.commands?.cacheHome ?? '');
  const caches = cachesOf(scope, worktree, usersEnv, isCovered ? scratch : undefined);
  if (worktree) noteCargoPath(worktree.top, root, movesFolders ? worktree.checkout : worktree.top);
  const redirected = worktree ? redirectVariables(usersEnv, worktree) : usersEnv;
  const python = worktree && !movesFolders ? redirectPython(redirected, worktree, root) : {};
  const env = { ...redirected, ...python, ...caches.env };
  if (!isConfined) return { worktree, movesFolders, readable: [], hidden: [], caches: caches.folders, env };

  const top = repositoryOf(root);
  const repository = top ? repositoryAt(top) : undefined;
  const git = repository?.top === root ? await usersGitSettings(processes, repository) : undefined;
  const named = (scope.rules.commands?.readable ?? []).filter((path) => existsSync(path));
  const readable = [
    ...packagesFor(root, worktree),
    ...toolchains(usersEnv, projectsOf(root, worktree), venvsOf(root, worktree)).filter(
      // What the user has built from their own sources must not stand in for the child's.
      (path) => !worktree || !isWithin(worktree.checkout, path) || !isOfProject(path, worktree),
    ),
    ...(worktree ? [programsOf(worktree.top)] : []),
    ...(git?.readable ?? []),
    ...named,
  ].filter((path) => !isWithin(root, path) && existsSync(path));
  const hidden = (await Promise.all(named.map((path) => secretsAt(path, scope)))).flat();
  const downloads = hasHosts
    ? await downloadsOf(processes, { root, sandbox: scope.sandbox, worktree }, usersEnv)
    : undefined;
  const folders = [...caches.folders, ...(downloads?.folders ?? [])];
  return { worktree, movesFolders, readable, hidden, caches: folders, env: { ...env, ...git?.env, ...downloads?.env } };
}

const isOfProject = (path: string, { shared }: Worktree): boolean => !shared.some((folder) => isWithin(folder, path));

const projectsOf = (root: string, worktree?: Worktree): string[] =>
  worktree ? [root, worktree.checkout, worktree.checkout + root.slice(worktree.top.length)] : [root];

const venvsOf = (root: string, worktree?: Worktree): string[] =>
  (worktree ? worktree.environments.map((path) => join(worktree.top, path)) : pathsIn(root)).filter(isVenv);

/** The packages that programs find above the child's folder. A link could lead anywhere, so it must keep its name. */
function packagesFor(root: string, worktree?: Worktree): string[] {
  const above = worktree
    ? [...upFrom(root).filter((folder) => isWithin(worktree.top, folder)), ...upFrom(dirname(worktree.checkout))]
    : upFrom(root);
  const modules = above
    .map((folder) => join(folder, 'node_modules'))
    .filter((path) => existsSync(path) && realPath(path).endsWith('/node_modules'));
  if (!worktree) return modules;
  const own = worktree.environments.map((path) => join(worktree.top, path)).filter((path) => realPath(path) === path);
  return [...modules, ...own];
}

async function secretsAt(path: string, scope: AccessScope): Promise<string[]> {
  const access = new Access({ ...scope, cwd: path });
  if (access.isSecret(access.root, true)) return [path];
  const { secrets, gitConfigs } = await scanFolder(access);
  // Nothing has searched that history for secrets.
  const found = [
    ...secrets,
    ...gitConfigs.map(dirname),
    ...scope.rules.hidden.filter((each) => isWithin(access.root, each)),
  ];
  return found.map((each) => path + each.slice(access.root.length));
}
