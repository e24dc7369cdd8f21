import { checkAgent } from '../../../providers/external/check.js';
import { agentInfoOf } from '../../../providers/external/index.js';
import { findModel } from '../../config/models.js';
import type { Config, ProviderConfig } from '../../config/schema.js';
import { ALL_CAPABILITIES, type Capabilities } from '../../contract/provider.js';
import type { Processes } from '../../process/processes.js';
import { bubblewrap } from '../../workspace/sandbox/bubblewrap.js';
import { tryConfinement, whatCommandsLack, whyNotConfined } from '../../workspace/sandbox/commands.js';
import type { Finding } from './finding.js';

const namesOf = (capabilities: Capabilities): string[] => [
  ...Object.entries(capabilities).flatMap(([name, has]) => (has ? name : [])),
  'continuable',
];

export async function checkProvider(
  [name, settings]: [string, ProviderConfig],
  config: Config,
  processes: Processes,
): Promise<Finding> {
  const fallbacks = Object.values(config.providers).flatMap(({ fallback }) => fallback);
  const wanted = [config.defaultProvider, ...config.routes.map(({ provider }) => provider), ...fallbacks];
  const isWanted = Object.hasOwn(config.providers, name) || wanted.includes(name);
  const found = (capabilities: Capabilities, problem: string | undefined, version?: string): Finding => ({
    kind: 'provider',
    name,
    status: problem ? (isWanted ? 'broken' : 'absent') : 'ok',
    about: settings.type,
    version,
    capabilities: namesOf(capabilities),
    problem,
  });

  if (settings.type === 'cluster') {
    const { version, problem } = await (await import('../../../providers/cluster/check.js')).checkCluster(
      settings,
      config,
    );
    return found(ALL_CAPABILITIES, problem, version);
  }
  if (!('env' in settings)) {
    const hasModel = findModel(config, settings.model ?? 'default') !== undefined;
    return found(
      ALL_CAPABILITIES,
      hasModel ? undefined : 'It has no model; set models.default, or pass --model to run.',
    );
  }
  const { capabilities } = agentInfoOf(settings);
  if (config.sandbox !== 'full-access' && !capabilities.sandbox) {
    return found(capabilities, `It cannot be confined: ${bubblewrap().fault}. Or set sandbox: provider-managed on it.`);
  }
  const { version, problem, login } = await checkAgent(settings, { config, processes });
  return { ...found(capabilities, problem, version), login };
}

export async function checkSandbox({ sandbox }: Config, processes: Processes): Promise<Finding> {
  const finding = { kind: 'sandbox', name: sandbox } as const;
  await tryConfinement(processes);
  const fault = whyNotConfined();
  const means = process.platform === 'darwin' ? "macOS's sandbox" : 'bubblewrap';
  if (!fault)
    return { ...finding, status: 'ok', about: `commands can be confined with ${means}`, warning: whatCommandsLack() };
  const problem = `Under workspace-write, spawn and fork children get no bash tool: ${fault}.`;
  const status = sandbox === 'workspace-write' ? 'broken' : 'absent';
  return { ...finding, status, about: 'commands cannot be confined', problem };
}
