import { existsSync, realpathSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { findExecutable } from '../../process/executable.js';
import type { Processes } from '../../process/processes.js';
import type { ProcessOptions } from '../../process/supervised.js';
import { isWithin, outermost, upFrom } from '../../util/files/paths.js';
import { repositoryAt } from '../git/repository.js';
import { Access } from './access.js';
import { bubblewrap, ISOLATION, KERNEL } from './bubblewrap.js';
import { mountsOnWorktree, movesOf } from './checkout-view.js';
import { type Confinement, grantsOf } from './confinement.js';
import { censorHistories } from './git-history.js';
import { censoredConfig } from './git-settings.js';
import { type Moves, movePath, moveText } from './origin.js';
import { isSettings } from './protected.js';
import { reachOf } from './reach.js';
import { scanFolder, secretsIn } from './scan.js';
import { installationOf, SYSTEM, SYSTEM_SECRETS } from './toolchains.js';

export interface LinuxConfinement extends Confinement {
  /** A folder with a `bash` that starts sandboxes of its own. It is shown as `SHELL_FOLDER`. */
  shell?: string;
}

/** Not in /tmp, which an agent's own sandbox may cover. */
export const SHELL_FOLDER = '/run/offshoot-shell';

/** Root cannot make a user namespace once it has dropped its capabilities, but any other user can. */
const NESTING = process.getuid?.() === 0 ? ['--unshare-user', '--uid', '65534', '--gid', '65534'] : [];
/** bubblewrap takes 9,000 arguments. */
const MAX_ARGUMENTS = 8000;

export const canConfine = (): boolean => bubblewrap().program !== undefined;

/** Wraps a command so that the operating system holds it to the same rules as the file tools. */
export async function confine(
  options: ProcessOptions & { cwd: string },
  confinement: LinuxConfinement,
): Promise<ProcessOptions> {
  const { program: bwrap, fault } = bubblewrap();
  if (!bwrap) throw new Error(`Commands cannot be confined here: ${fault}.`);
  const { cwd, args = [] } = options;
  const { sandbox, rules, processes, shell } = confinement;
  const { readable: granted, writable, ports } = grantsOf(confinement);
  const access = new Access({ cwd, sandbox, rules });
  const { root } = access;
  const reach = confinement.reach ?? (await reachOf(processes, access.scope, options.env));
  // An agent is told the real path of its folder, and only its commands get the variables that lead there.
  const { worktree, env } = reach.movesFolders ? reach : { worktree: undefined, env: options.env };
  const moves = reach.movesFolders ? movesOf(worktree, rules.commands?.cacheHome) : [];
  const at = (path: string): string => movePath(path, moves);
  const bind =
    (flag: string) =>
    (path: string): string[] => [flag, path, at(path)];
  const program = findExecutable(options.command, options.env, cwd);
  const commonDir = repositoryAt(root)?.commonDir;
  const writes = sandbox === 'workspace-write' && !access.isLocked(root) && !access.isHidden(root);

  const wanted = [
    ...reach.readable,
    ...(worktree ? [] : (reach.worktree?.borrowed.map(({ source }) => source) ?? [])),
    ...(program ? installationOf(program) : []),
    ...(commonDir ? [commonDir] : []),
    ...granted,
    // Often a link into /run.
    ...(ports === 'all' && existsSync('/etc/resolv.conf') ? [realpathSync('/etc/resolv.conf')] : []),
  ].filter((path) => !isWithin(root, path));
  const isBehindWorktree = (path: string): boolean =>
    worktree !== undefined && isWithin(worktree.checkout, path) && at(path) === path;
  const readable = wanted.filter((path) => !isBehindWorktree(path));
  const lent = outermost(wanted.filter((path) => isBehindWorktree(path) && existsSync(path)));

  // A project or a home may lie within the system's folders, as /usr/src/app does.
  const projects = [...upFrom(root), ...(worktree ? [worktree.checkout] : [])].filter((folder) =>
    ['.git', '.offshoot'].some((name) => existsSync(join(folder, name))),
  );
  const covered = [homedir(), ...projects.reverse(), ...rules.hidden.filter((path) => isWithin(path, root))].filter(
    (path) => path !== root && existsSync(path) && SYSTEM.some((system) => path !== system && isWithin(system, path)),
  );
  const home = env.HOME && env.HOME !== '/' && !isWithin('/dev', env.HOME) && existsSync(env.HOME) ? [env.HOME] : [];
  const scratch = ['/tmp', ...home.filter((path) => !SYSTEM.includes(path))];
  const isShown = (path: string): boolean =>
    SYSTEM.some((system) => isWithin(system, path)) && !covered.some((folder) => isWithin(folder, path));
  const isMoved = (path: string): boolean => at(path) !== path;
  const outside = [
    ...outermost(readable.filter((path) => !isMoved(path) && !isShown(path))),
    ...outermost(readable.filter(isMoved)),
  ];
  const caches = reach.caches.flatMap(({ folder, inPlaceOf }) => ['--bind', folder, inPlaceOf ?? at(folder)]);

  const found = confinement.scan ?? (await scanFolder(access));
  const ownSecrets = secretsIn(access, found);
  const histories = await censorHistories(processes, access, found);
  const seen = [...SYSTEM, ...outside, ...writable];
  const outerSecrets = [...SYSTEM_SECRETS, ...access.hidden, ...reach.hidden].filter(
    (path) =>
      !isWithin(root, path) &&
      !isWithin(path, root) &&
      (isBehindWorktree(path) ? lent : seen).some((each) => isWithin(each, path)),
  );
  const lockedOutside = rules.locked.filter((path) => writable.some((folder) => isWithin(folder, path)));
  const locked = writes ? [...found.locked, ...rules.locked.filter((path) => isWithinWithoutLinks(root, path))] : [];
  const hasCopy = histories.some(({ copy }) => copy);
  const masks: string[] = [];
  for (const path of outermost([...outerSecrets, ...ownSecrets])) {
    const isGitConfig = basename(path) === 'config' && isSettings(path) && existsSync(path);
    // `git diff` stops at a tracked path that is not a file.
    const mayBeTracked = ownSecrets.includes(path) && (hasCopy || isSettings(path));
    const standIn = isGitConfig
      ? await censoredConfig(processes, path)
      : mayBeTracked
        ? await blankFile(processes)
        : undefined;
    masks.push(...mask(path, standIn, moves));
  }

  const mounts = [
    ...SYSTEM.flatMap((path) => ['--ro-bind-try', path, path]),
    ...[...scratch, ...covered].flatMap((path) => ['--tmpfs', path]),
    // A cache may stand in for a folder that holds toolchains, as ~/.cache does.
    ...caches,
    ...outside.flatMap(bind('--ro-bind-try')),
    ...writable.flatMap(bind('--bind-try')),
    ...bind(writes ? '--bind' : '--ro-bind')(root),
    ...(writes ? foldersAbove([...locked, ...ownSecrets], root).flatMap(bind('--bind-try')) : []),
    ...outermost([...locked, ...lockedOutside]).flatMap(bind('--ro-bind-try')),
    ...(worktree ? mountsOnWorktree(worktree, root, lent, moves) : []),
    ...histories.flatMap(({ objects, copy }) =>
      copy ? ['--ro-bind', copy, at(objects)] : mask(objects, undefined, moves),
    ),
    ...masks,
    ...(shell ? ['--ro-bind', shell, SHELL_FOLDER] : []),
    ...KERNEL,
    ...(root === '/' ? [] : ['--remount-ro', '/']),
  ];
  if (mounts.length > MAX_ARGUMENTS) {
    throw new Error(`${cwd} holds too many secret or locked files to confine a command; work in a smaller folder.`);
  }
  const flags = [
    ...ISOLATION,
    ...(ports === 'all' ? ['--share-net'] : []),
    // This counts only on its own loopback, where the relay listens.
    ...(ports !== 'all' && ports.some((port) => port < 1024) ? ['--cap-add', 'CAP_NET_BIND_SERVICE'] : []),
    ...(shell ? NESTING : []),
    ...mounts,
    '--chdir',
    at(root),
  ];
  const variables = Object.entries(env).map(([name, value]): [string, string] => [name, moveText(value, moves)]);
  // The loader would take bubblewrap's own libraries from there, and a child may have written them.
  const forLoader = variables.filter(([name]) => name.startsWith('LD_'));
  return {
    ...options,
    command: bwrap,
    args: [
      ...[...flags, ...forLoader.flatMap((pair) => ['--setenv', ...pair])],
      ...['--', program ?? options.command, ...args.map((arg) => moveText(arg, moves))],
    ],
    env: { ...Object.fromEntries(variables.filter((pair) => !forLoader.includes(pair))), TMPDIR: '/tmp' },
  };
}

/**
 * The words to put before a command that already runs in a sandbox, so that it also loses the network and the `hidden`
 * paths. It gets its own user namespace, so it cannot look into the processes around it.
 */
export function offline(hidden: string[]): string[] {
  const isolation = ['--unshare-user', '--unshare-net', '--cap-drop', 'ALL'];
  return [
    bubblewrap().program ?? 'bwrap',
    ...isolation,
    '--dev-bind',
    '/',
    '/',
    ...outermost(hidden).flatMap((path) => mask(path)),
    '--',
  ];
}

const isWithinWithoutLinks = (root: string, path: string): boolean =>
  isWithin(root, path) && existsSync(path) && realpathSync(path) === path;

/** A mount point cannot be renamed, so mounting these stops a protected file from being moved out of the way. */
function foldersAbove(paths: string[], root: string): string[] {
  const folders = paths.flatMap((path) =>
    upFrom(dirname(path)).filter((each) => each !== root && isWithin(root, each)),
  );
  return [...new Set(folders)].sort();
}

/** Hides a path. Settings files read as empty, since git and npm would stop at a file that they cannot open. */
function mask(path: string, standIn?: string, moves: Moves = []): string[] {
  const stats = existsSync(path) && statSync(path);
  if (!stats) return [];
  const at = movePath(path, moves);
  if (stats.isDirectory()) return ['--tmpfs', at, '--remount-ro', at];
  if (standIn) return ['--ro-bind', standIn, at];
  return [isSettings(path) ? '--dev-bind' : '--ro-bind', '/dev/null', at];
}

const blanks = new WeakMap<Processes, string>();

/** An empty file that all commands share, so none may write it. */
async function blankFile(processes: Processes): Promise<string> {
  const known = blanks.get(processes);
  if (known && existsSync(known)) return known;
  const file = join(await processes.scratch(), 'blank');
  await writeFile(file, '');
  blanks.set(processes, file);
  return file;
}
