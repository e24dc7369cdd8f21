import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { ProcessOptions } from '../../src/process/supervised.js';
import { type SandboxPaths, sandboxPaths } from '../../src/workspace/sandbox/agent-paths.js';
import { writeOfflineShell } from '../../src/workspace/sandbox/agent-shell.js';
import { confine } from '../../src/workspace/sandbox/confine.js';
import type { Confinement } from '../../src/workspace/sandbox/confinement.js';
import { fileRules } from '../../src/workspace/sandbox/rules.js';
import { installationOf } from '../../src/workspace/sandbox/toolchains.js';
import { withheldFrom } from './environment.js';
import { homeOf } from './files.js';
import type { AgentSpec, Launch } from './types.js';

/** For an agent that has a sandbox of its own. Returns nothing under `full-access`. */
export async function sandboxPathsOf(spec: AgentSpec, readable: string[]): Promise<SandboxPaths | undefined> {
  const { sandbox } = spec.policy;
  if (sandbox === 'full-access') return undefined;
  const agent = {
    readable: [...installationOf(spec.program), ...readable, ...(spec.commandNetwork?.readable ?? [])],
    home: homeOf(spec),
  };
  return sandboxPaths(spec.processes, { cwd: spec.cwd, sandbox, rules: fileRules(spec.config) }, spec.reach, agent);
}

export const isConfined = ({ policy, settings }: AgentSpec): boolean =>
  policy.sandbox !== 'full-access' && settings.sandbox !== 'provider-managed';

/** Has the operating system hold the whole agent to the child's sandbox. It keeps the network, to reach its model. */
export async function confineAgent(
  options: ProcessOptions & { cwd: string },
  spec: AgentSpec,
  { readable = [], writable, logins }: NonNullable<Launch['confine']>,
  folder: Pick<Confinement, 'rules' | 'scan'>,
): Promise<ProcessOptions> {
  const { settings, env, scratch, policy } = spec;
  const isThere = (path: string | undefined): path is string =>
    path !== undefined && isAbsolute(path) && existsSync(path);
  const scripts = (settings.args ?? []).filter(isThere).flatMap(installationOf);
  const certificates = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE, env.SSL_CERT_DIR].filter(isThere);
  const shell =
    logins && (await writeOfflineShell(scratch, options, logins, withheldFrom(spec, options.env), spec.commandEnv));
  return confine(
    { ...options, env: { ...options.env, ...shell?.env } },
    {
      ...folder,
      sandbox: policy.sandbox as Confinement['sandbox'],
      processes: spec.processes,
      reach: spec.reach,
      network: true,
      shell: shell?.folder,
      readable: [scratch, ...scripts, ...certificates, ...readable],
      writable,
    },
  );
}
