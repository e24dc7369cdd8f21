import { SubagentError } from '../../src/contract/errors.js';
import type { Draft, SubagentProvider } from '../../src/contract/provider.js';
import { findExecutable } from '../../src/process/executable.js';
import type { Workspace } from '../../src/workspace/workspace.js';
import { acpInfo } from '../acp/info.js';
import { claudeCode } from '../claude-code/info.js';
import { codex } from '../codex/info.js';
import { dshInfo } from '../dsh-sdk/info.js';
import { agentEnvironment } from './environment.js';
import { notInstalled } from './failures.js';
import { effortFor, modelFor, priceFor } from './model.js';
import { ownNames } from './tools.js';
import type { AgentInfo, ExternalSettings, Services } from './types.js';

export type { ExternalSettings };

/** Unless the user has chosen a concurrency. Each is a process of a few hundred megabytes. */
const CONCURRENCY = 4;
const VENDORS = { codex: 'openai', 'claude-code': 'anthropic', 'dsh-sdk': 'deepseek', acp: undefined };

export function agentInfoOf(settings: ExternalSettings): AgentInfo {
  switch (settings.type) {
    case 'codex':
      return codex;
    case 'claude-code':
      return claudeCode;
    case 'dsh-sdk':
      return dshInfo(settings);
    case 'acp':
      return acpInfo(settings);
  }
}

/** Why the agent cannot honour a request, to follow the provider's name. */
export function refusalOf(settings: ExternalSettings, draft: Draft): string | undefined {
  const isConfined = draft.policy.sandbox !== 'full-access' && settings.sandbox !== 'provider-managed';
  if (process.platform === 'win32' && isConfined)
    return 'cannot be confined on Windows itself; run Offshoot in WSL2, or allow everything with sandbox: full-access';
  const info = agentInfoOf(settings);
  if (draft.hasDocuments && !info.takesDocuments) return 'takes no PDFs; give this task to another provider';
  return info.refusal?.(draft);
}

export function isInstalled(settings: ExternalSettings, { cwd }: Services['config']): boolean {
  const info = agentInfoOf(settings);
  return findExecutable(settings.command ?? info.command, agentEnvironment(info, settings), cwd) !== undefined;
}

export function createExternalProvider(
  name: string,
  settings: ExternalSettings,
  services: Services & { workspace: Workspace },
): SubagentProvider {
  const info = agentInfoOf(settings);
  const { config } = services;
  const refuseUnsupported = (draft: Draft): void => {
    const refusal = refusalOf(settings, draft);
    if (refusal) throw new SubagentError('UNSUPPORTED_CAPABILITY', `The provider "${name}" ${refusal}.`);
  };
  return {
    name,
    description: settings.description ?? info.title,
    capabilities: info.capabilities,
    inheritsParentContext: false,
    concurrency: settings.concurrency ?? (config.concurrencyIsNamed ? config.concurrency : CONCURRENCY),
    resident: true,
    toolNames: ownNames(info.tools),

    isReady: () => isInstalled(settings, config),

    lacks: () => (isInstalled(settings, config) ? undefined : notInstalled(info, settings.command ?? info.command)),

    plan(draft) {
      refuseUnsupported(draft);
      const model = modelFor(draft.model, settings, config);
      return {
        price: priceFor(model, settings, config),
        model,
        vendor: VENDORS[settings.type],
        effort: effortFor(draft, settings, config),
        outside: true,
        pinned: model,
      };
    },

    // A subscription may have a limit for each model.
    backendOf: ({ model }) => ({ id: JSON.stringify([name, model]), name: model ? `${name} (${model})` : name }),

    settingsOf({ pinned }) {
      const { price, concurrency, description, ...rest } = settings;
      return [pinned, rest];
    },

    prepareContinuable: refuseUnsupported,

    async start(turn) {
      const { runTurn } = await import('./run.js');
      return runTurn(name, { ...services, info, settings }, turn);
    },
  };
}
