// Go, Cargo and Maven download into the user's home folder, which a confined command may only read. So one that has a
// list of hosts gets folders of ours to download into, with links to what the user has already.
import { existsSync, statSync } from 'node:fs';
import { copyFile, mkdir, readdir, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Sandbox } from '../../contract/policy.js';
import type { Processes } from '../../process/processes.js';
import { realPath, repositoryOf } from '../../util/files/paths.js';
import type { Caches } from './caches.js';
import { extrasOf, type Worktree } from './origin.js';
import { cargoHome, cargoSettings, goModules, goSetting, homeIn, projectFolders } from './toolchain-data.js';

type Env = Record<string, string>;

interface Tool {
  /** The file that its projects have. */
  manifest: string;
  /** The user's files and folders, by their places in our folder. */
  seeds(env: Env): Record<string, string>;
  variables(folder: string, env: Env): Env;
}

const spaced = (...words: (string | undefined)[]): string => words.filter(Boolean).join(' ');

const TOOLS: Tool[] = [
  {
    manifest: 'go.mod',
    seeds: (env) => ({ 'pkg/mod/cache/download': join(goModules(env), 'cache/download') }),
    variables: (folder, env) => ({
      GOPATH: folder,
      GOMODCACHE: join(folder, 'pkg/mod'),
      // Go would make folders that cannot be removed.
      GOFLAGS: spaced(goSetting(env, 'GOFLAGS'), '-modcacherw'),
    }),
  },
  {
    manifest: 'Cargo.toml',
    seeds: (env) =>
      Object.fromEntries([
        ...['bin', 'registry/cache', 'registry/index', 'git/db'].map((name) => [name, join(cargoHome(env), name)]),
        ...cargoSettings(env).map((file) => [basename(file), file]),
      ]),
    variables: (folder) => ({ CARGO_HOME: folder }),
  },
  {
    manifest: 'pom.xml',
    seeds: (env) => ({ '.': homeIn(env, '.m2/repository') }),
    variables: (folder, env) => ({ MAVEN_OPTS: spaced(`-Dmaven.repo.local=${folder}`, env.MAVEN_OPTS) }),
  },
];

const LEFT_OUT = /\.(lock|lastUpdated)$/;
/** These tools write such files in place, which a link would not allow. */
const REWRITTEN =
  /\/(list|config\.json|FETCH_HEAD|_remote\.repositories|resolver-status\.properties)$|SNAPSHOT\/|\/maven-metadata|\/index\/[^/]+\/\.cache\//;

const made = new WeakMap<Processes, Map<string, Promise<string>>>();

/** The folders last as long as this process, and are shared as build caches are. */
export async function downloadsOf(
  processes: Processes,
  { root, sandbox, worktree }: { root: string; sandbox: Sandbox; worktree: Worktree | undefined },
  env: Env,
): Promise<Caches> {
  const top = repositoryOf(root) ?? root;
  const projects = projectFolders(root, top);
  const known = made.get(processes) ?? new Map<string, Promise<string>>();
  made.set(processes, known);
  const downloads: Caches = { folders: [], env: {} };
  for (const tool of TOOLS.filter(({ manifest }) => projects.some((folder) => existsSync(join(folder, manifest))))) {
    const key = [tool.manifest, sandbox].join();
    const making = worktree?.isCold
      ? seededIn(join(extrasOf(worktree.top), 'downloads', tool.manifest), tool, env)
      : (known.get(key) ?? processes.scratch().then((scratch) => seededIn(join(realPath(scratch), 'home'), tool, env)));
    if (!worktree?.isCold) known.set(key, making);
    const folder = await making;
    downloads.folders.push({ folder });
    Object.assign(downloads.env, tool.variables(folder, env));
  }
  return downloads;
}

/** Only a new folder is filled, since a command may have left links in any other. */
async function seededIn(folder: string, tool: Tool, env: Env): Promise<string> {
  if (!(await mkdir(folder, { recursive: true }))) return folder;
  for (const [place, source] of Object.entries(tool.seeds(env)))
    if (existsSync(source)) await seed(source, join(folder, place), statSync(source).isDirectory());
  return folder;
}

async function seed(source: string, target: string, isFolder: boolean): Promise<void> {
  if (!isFolder) return REWRITTEN.test(source) ? copyFile(source, target) : symlink(source, target);
  await mkdir(target, { recursive: true });
  const entries = (await readdir(source, { withFileTypes: true })).filter(({ name }) => !LEFT_OUT.test(name));
  await Promise.all(entries.map((each) => seed(join(source, each.name), join(target, each.name), each.isDirectory())));
}
