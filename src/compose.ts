import { type ClusterProvider, createClusterProvider } from '../providers/cluster/provider.js';
import { createExternalProvider } from '../providers/external/index.js';
import { createThreadProvider } from '../providers/threads/provider.js';
import { providersOf } from './config/providers.js';
import { resolveConfig } from './config/resolve.js';
import type { Config, ConfigInput } from './config/schema.js';
import { secretsOf } from './config/secrets.js';
import { type Clock, systemClock } from './contract/clock.js';
import { invalid } from './contract/errors.js';
import type { Runtime } from './contract/runtime.js';
import { createRedactor } from './contract/text.js';
import { DELEGATION_TOOL_NAMES } from './delegation/definitions.js';
import { Pool } from './pool/pool.js';
import { describeUserTools } from './pool/user-tools.js';
import { Processes } from './process/processes.js';
import { createLogger } from './runtime/log.js';
import { runtimeOf } from './runtime/runtime.js';
import { Supervisor } from './runtime/supervisor.js';
import { TOOL_NAMES } from './tools/definitions.js';
import { openWorkspace } from './workspace/index.js';
import type { Workspace } from './workspace/workspace.js';

/** A config that cannot be used is refused with a `SubagentError`. */
export async function createRuntime(input: ConfigInput | Config = {}): Promise<Runtime> {
  return runtimeOn(resolveConfig(input));
}

/** `clock` is for tests. */
export async function runtimeOn(config: Config, clock?: Clock): Promise<Runtime> {
  return runtimeOf(await compose(config, clock));
}

export async function compose(config: Config, clock = systemClock): Promise<Supervisor> {
  const secrets = secretsOf(config);
  const redact = createRedactor(secrets);
  const log = createLogger(redact);
  const processes = new Processes();
  const pool = new Pool(processes);
  let workspace: Workspace | undefined;
  const clusters: ClusterProvider[] = [];
  const release = async (): Promise<void> => {
    await Promise.all([workspace, ...clusters].map((part) => part?.close()));
    await pool.close();
    await processes.close();
  };

  try {
    workspace = await openWorkspace(config, processes);
    pool.configure(
      {
        rules: workspace.rules,
        secrets,
        env: workspace.env,
        reuseThreads: config.threads === 'reuse',
      },
      (message, fields) => log('warn', message, fields),
    );
    const userTools = await describeUserTools(pool, processes, config.tools, config.budget.memoryMb);
    const toolNames = [
      ...new Set([...TOOL_NAMES, ...workspace.tools('full-access').map(({ name }) => name)]),
      ...userTools.map(({ name }) => name),
    ];
    const twice = [...toolNames, ...DELEGATION_TOOL_NAMES].find((name, index, all) => all.indexOf(name) < index);
    if (twice) throw invalid(`tools: the name "${twice}" is taken, by a built-in tool or another of yours; rename it.`);

    const holdups = (): string[] => [pool, ...clusters].flatMap((part) => part.holdups());
    // An editor shows only the turns that its user asked for.
    const wakePolicy = config.editor ? 'messages' : 'any-mail';
    const supervisor = new Supervisor({
      config,
      workspace,
      redact,
      log,
      clock,
      wakePolicy,
      toolNames,
      holdups,
      release,
    });
    const { registry } = supervisor.shared;
    for (const [name, settings] of providersOf(config)) {
      if (settings.type === 'spawn' || settings.type === 'fork') {
        registry.register(createThreadProvider(name, settings, { config, pool, workspace, userTools, redact }));
      } else if (settings.type === 'cluster') clusters.push(createClusterProvider(name, settings, log));
      else registry.register(createExternalProvider(name, settings, { config, processes }));
    }
    for (const cluster of clusters) registry.register(cluster);
    return supervisor;
  } catch (error) {
    await release();
    throw error;
  }
}
