import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import type { NetworkAccess } from '../../src/contract/network.js';
import { findExecutable } from '../../src/process/executable.js';
import { fromEnvironment } from '../../src/process/outer.js';
import type { Supervised } from '../../src/process/supervised.js';
import { realPath } from '../../src/util/files/paths.js';
import type { CommandNetwork } from '../../src/workspace/network/command-network.js';
import { reachOf } from '../../src/workspace/sandbox/reach.js';
import { fileRules } from '../../src/workspace/sandbox/rules.js';
import { trackStandIns } from '../../src/workspace/sandbox/stand-ins.js';
import { toolchainEnvironment } from '../../src/workspace/sandbox/toolchain-data.js';
import { type ChangeListener, type FolderWatch, watchFolder } from '../../src/workspace/sandbox/watch.js';
import { agentEnvironment } from './environment.js';
import { notInstalled, Unavailable } from './failures.js';
import { confineAgent } from './sandbox.js';
import { allowedTools } from './tools.js';
import type { AgentInfo, AgentSpec, Driver, ExternalSettings, Services } from './types.js';

export interface ConfiguredAgent extends Services {
  info: AgentInfo;
  settings: ExternalSettings;
}

export type AgentRequest = Omit<
  AgentSpec,
  'id' | 'settings' | 'program' | 'tools' | 'reach' | 'commandEnv' | 'commandNetwork' | keyof Services | 'scratch'
> & {
  signal?: AbortSignal;
  watcher?: ChangeListener;
  network?: NetworkAccess;
};

async function driverOf(settings: ExternalSettings): Promise<Driver> {
  switch (settings.type) {
    case 'codex':
      return (await import('../codex/driver.js')).driver;
    case 'claude-code':
      return (await import('../claude-code/driver.js')).driver;
    case 'dsh-sdk':
      return (await import('../dsh-sdk/driver.js')).driver;
    case 'acp':
      return (await import('../acp/driver.js')).acpDriver(settings);
  }
}

/** Starts an agent for `use`. When this settles, the agent, all that it started and its scratch folder are gone. */
export async function withAgent<T>(
  { info, settings, processes, config }: ConfiguredAgent,
  request: AgentRequest,
  use: (agent: Supervised, spec: AgentSpec, driver: Driver) => Promise<T>,
): Promise<T> {
  const { cwd, policy, signal, watcher } = request;
  const driver = await driverOf(settings);
  const more = (await driver.moreVariables?.(agentEnvironment(info, settings))) ?? [];
  const env = { ...agentEnvironment({ variables: [...info.variables, ...more] }, settings), ...request.env };
  const command = settings.command ?? info.command;
  const program = findExecutable(command, env, config.cwd);
  if (!program) throw new Unavailable(notInstalled(info, command));

  const scratch = await processes.scratch();
  let agent: Supervised | undefined;
  let watch: FolderWatch | undefined;
  let removeStandIns: (() => void) | undefined;
  let commandNetwork: CommandNetwork | undefined;
  try {
    if (request.network?.hosts.length && policy.sandbox !== 'full-access') {
      const { openCommandNetwork } = await import('../../src/workspace/network/command-network.js');
      commandNetwork = await openCommandNetwork(request.network, processes);
    }
    const tools = allowedTools(info.tools, policy, fromEnvironment(request.env)?.cap !== undefined);
    const usual = fileRules(config);
    const scope = { cwd, sandbox: policy.sandbox, rules: usual };
    const reach = await reachOf(
      processes,
      scope,
      { ...toolchainEnvironment(), ...env },
      { scratch, hasHosts: commandNetwork !== undefined },
    );
    const commandEnv = Object.fromEntries(Object.entries(reach.env).filter(([name, value]) => env[name] !== value));
    const spec = {
      ...request,
      id: randomUUID(),
      settings,
      config,
      processes,
      program,
      env,
      reach,
      commandEnv,
      commandNetwork,
      tools,
      scratch,
    };
    const launch = await driver.launch(spec);
    // Those variables lead to the child's files, so the agent itself gets them only if it can do no more than its commands.
    const isAsFree = launch.confine ? !launch.confine.logins : policy.sandbox === 'full-access';
    const options = {
      command: program,
      args: launch.args,
      cwd,
      env: { ...env, ...(isAsFree && commandEnv), ...launch.env },
    };
    const rules = { ...usual, hidden: [...usual.hidden, ...(launch.confine?.hidden ?? [])] };
    watch = await watchFolder(processes, { cwd, sandbox: policy.sandbox, rules }, watcher);
    if (policy.sandbox === 'workspace-write') removeStandIns = trackStandIns(realPath(cwd));
    const confined =
      launch.confine && (await confineAgent(options, spec, launch.confine, { rules, scan: watch.before }));
    signal?.throwIfAborted();
    agent = processes.start(confined ?? { ...options, cwd: launch.cwd ?? cwd });
    return await use(agent, spec, driver);
  } finally {
    await agent?.stop(0);
    await commandNetwork?.close();
    await rm(scratch, { recursive: true, force: true, maxRetries: 2 })
      .finally(() => watch?.finish())
      .finally(removeStandIns);
  }
}
