import { existsSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { isWithin, realPath } from '../../src/files/paths.js';
import { repositoryAt } from '../../src/git/repository.js';
import type { ProcessOptions } from '../../src/process/processes.js';
import { Access } from '../../src/sandbox/access.js';
import { type Confined, type Confinement, confine } from '../../src/sandbox/confine.js';
import { censorHistories } from '../../src/sandbox/git-history.js';
import { isStandIn } from '../../src/sandbox/locked-paths.js';
import { fileRules } from '../../src/sandbox/rules.js';
import { isSecretFile, survey } from '../../src/sandbox/scan.js';
import { installationOf, SYSTEM, SYSTEM_SECRETS, toolchains } from '../../src/sandbox/toolchains.js';
import type { Job, Launch } from './backend.js';
import { entriesOf, homeOf } from './files.js';
import { shellFor } from './shell.js';

/** Our sandbox as lists of paths, for an agent that has a sandbox of its own. */
export interface Fence {
  /** All that may be read besides the folder: the system, the toolchains, the agent's program and git's history. */
  readable: string[];
  /** Whether the folder may be written. */
  isWritable: boolean;
  /** Inside the folder, but never written. */
  locked: string[];
  /** Neither read nor written. */
  hidden: string[];
  /** For the agent's commands. */
  env: Record<string, string>;
}

/** Logins that lie below the top of the home folder. */
const LOGINS = [
  ...['.codex/auth.json', '.claude/.credentials.json', '.gemini/oauth_creds.json', '.local/share/opencode/auth.json'],
  ...['.dsh', '.docker/config.json', '.config/gh', '.config/gcloud', '.cargo/credentials.toml', '.npmrc'],
];

const MACOS_TOOLS = ['/Library/Developer', '/Library/Frameworks', '/Applications/Xcode.app'];

/** The same rules as our own tools keep to. Gives nothing under `full-access`. */
export async function fenceFor(job: Job): Promise<Fence | undefined> {
  const { sandbox } = job.policy;
  if (sandbox === 'full-access') return undefined;
  const rules = fileRules(job.config);
  const access = new Access({ cwd: job.cwd, sandbox, rules });
  const { root } = access;
  const home = homeOf(job);
  const found = await survey(access);
  const commonDir = repositoryAt(root)?.commonDir;
  const histories = await censorHistories(job.processes, access, found);
  const copies = histories.flatMap(({ copy }) => copy ?? []);
  const readable = [
    ...[...(commonDir && !isWithin(root, commonDir) ? [commonDir] : []), ...copies],
    ...[...SYSTEM, ...MACOS_TOOLS, ...toolchains(job.env.PATH ?? '', root), ...installationOf(job.program)],
  ].filter((path) => existsSync(path));
  // A worktree lies inside the state folder, whose other contents are hidden all the same.
  const ours = await Promise.all(rules.hidden.map((path) => (isWithin(path, root) ? entriesOf(path) : [path])));
  const personal = (await entriesOf(home)).filter((path) => access.isSecret(path, false));
  const hidden = [
    ...[...found.secret, ...ours.flat(), ...personal, ...LOGINS.map((path) => join(home, path)), ...SYSTEM_SECRETS],
    // Git refuses a repository whose folder of objects it cannot enter, so only what is in there is hidden.
    ...(await Promise.all(histories.map(({ objects }) => entriesOf(objects))))
      .flat()
      .filter((path) => basename(path) !== 'info'),
    ...(commonDir && (await isSecretFile(access, join(commonDir, 'config'))) ? [join(commonDir, 'config')] : []),
  ]
    .filter((path) => existsSync(path) && !isStandIn(path))
    .map(realPath)
    .filter((path) => !isWithin(path, root) && [root, ...readable].some((folder) => isWithin(realPath(folder), path)));
  const isWritable = sandbox === 'workspace-write' && !access.isLocked(root);
  // An agent would guard a missing path with a stand-in, which others would take for the real thing.
  const locked = [...found.locked, ...rules.locked].filter(
    (path) => isWithin(root, path) && existsSync(path) && !isStandIn(path),
  );
  return {
    readable: outermost(readable),
    isWritable,
    locked: outermost(locked).filter((path) => !looksLikePattern(path)),
    // They can hide what a pattern matches, but not lock it.
    hidden: outermost([...hidden, ...(isWritable ? locked.filter(looksLikePattern) : [])]),
    env: copies.length > 0 ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: copies.join(delimiter) } : {},
  };
}

const outermost = (paths: string[]): string[] =>
  [...new Set(paths)].filter((path) => !paths.some((other) => other !== path && isWithin(other, path)));

/** Agents take a path such as `app/[id]/.env` for a pattern, and their sandboxes heed no escape. */
export const looksLikePattern = (path: string): boolean => /[*?[\]]/.test(path);

export function asPatterns(path: string): string[] {
  const pattern = path.replace(/[*[\]{}]/g, '?');
  return looksLikePattern(path) ? [pattern, `${pattern}/**`] : [path];
}

/** Whether an agent that needs our own sandbox is to get it. */
export const isConfined = ({ policy, settings }: Job): boolean =>
  policy.sandbox !== 'full-access' && settings.sandbox !== 'provider-managed';

/** Has the operating system hold the whole agent to the job's sandbox. It keeps the network, to reach its model. */
export async function confineAgent(
  options: ProcessOptions & { cwd: string },
  job: Job,
  { readable = [], writable = [], hidden = [], logins }: NonNullable<Launch['confine']>,
): Promise<Confined> {
  const { settings, env, scratch, policy } = job;
  const rules = fileRules(job.config);
  const isThere = (path: string | undefined): path is string =>
    path !== undefined && isAbsolute(path) && existsSync(path);
  const scripts = (settings.args ?? []).filter(isThere).flatMap(installationOf);
  const certificates = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE, env.SSL_CERT_DIR].filter(isThere);
  const shell = logins && (await shellFor(job, options.env, logins));
  return confine(
    { ...options, env: { ...options.env, ...shell?.env } },
    {
      sandbox: policy.sandbox as Confinement['sandbox'],
      rules: { ...rules, hidden: [...rules.hidden, ...hidden] },
      processes: job.processes,
      network: true,
      shell: shell?.folder,
      readable: [scratch, ...scripts, ...certificates, ...readable],
      writable,
    },
  );
}
