import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { ProcessOptions } from '../../src/process/processes.js';
import { type SandboxPaths, sandboxPaths } from '../../src/sandbox/agent-paths.js';
import { writeOfflineShell } from '../../src/sandbox/agent-shell.js';
import { type Confinement, confine } from '../../src/sandbox/confine.js';
import { fileRules } from '../../src/sandbox/rules.js';
import { installationOf } from '../../src/sandbox/toolchains.js';
import type { Job, Launch } from './backend.js';
import { withheldFrom } from './environment.js';
import { homeOf } from './files.js';

/** For an agent that has a sandbox of its own. Returns nothing under `full-access`. */
export async function sandboxPathsOf(job: Job): Promise<SandboxPaths | undefined> {
  const { sandbox } = job.policy;
  if (sandbox === 'full-access') return undefined;
  const agent = { program: job.program, home: homeOf(job), path: job.env.PATH ?? '' };
  return sandboxPaths(job.processes, { cwd: job.cwd, sandbox, rules: fileRules(job.config) }, agent);
}

/** Whether an agent that needs our own sandbox is to get it. */
export const isConfined = ({ policy, settings }: Job): boolean =>
  policy.sandbox !== 'full-access' && settings.sandbox !== 'provider-managed';

/** Has the operating system hold the whole agent to the child's sandbox. It keeps the network, to reach its model. */
export async function confineAgent(
  options: ProcessOptions & { cwd: string },
  job: Job,
  { readable = [], writable, logins }: NonNullable<Launch['confine']>,
  folder: Pick<Confinement, 'rules' | 'scan'>,
): Promise<ProcessOptions> {
  const { settings, env, scratch, policy } = job;
  const isThere = (path: string | undefined): path is string =>
    path !== undefined && isAbsolute(path) && existsSync(path);
  const scripts = (settings.args ?? []).filter(isThere).flatMap(installationOf);
  const certificates = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE, env.SSL_CERT_DIR].filter(isThere);
  const shell = logins && (await writeOfflineShell(scratch, options, logins, withheldFrom(job, options.env)));
  return confine(
    { ...options, env: { ...options.env, ...shell?.env } },
    {
      ...folder,
      sandbox: policy.sandbox as Confinement['sandbox'],
      processes: job.processes,
      network: true,
      shell: shell?.folder,
      readable: [scratch, ...scripts, ...certificates, ...readable],
      writable,
    },
  );
}
