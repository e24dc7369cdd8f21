import { SubagentError } from '../../src/contract/errors.js';
import type { Draft, SubagentProvider } from '../../src/contract/provider.js';
import { findExecutable } from '../../src/process/executable.js';
import { acpBackend } from '../acp/backend.js';
import { claudeCode } from '../claude-code/backend.js';
import { codex } from '../codex/backend.js';
import { dshBackend } from '../dsh-sdk/backend.js';
import type { Backend, ExternalSettings, Services } from './backend.js';
import { agentEnvironment } from './environment.js';
import { effortFor, modelFor, priceFor } from './model.js';
import { ownNames } from './tools.js';

export type { ExternalSettings };

const CONCURRENCY = 4;
const VENDORS = { codex: 'openai', 'claude-code': 'anthropic', 'dsh-sdk': 'deepseek', acp: undefined };

export function backendOf(settings: ExternalSettings): Backend {
  switch (settings.type) {
    case 'codex':
      return codex;
    case 'claude-code':
      return claudeCode;
    case 'dsh-sdk':
      return dshBackend(settings);
    case 'acp':
      return acpBackend(settings);
  }
}

export function isInstalled(settings: ExternalSettings, { cwd }: Services['config']): boolean {
  const backend = backendOf(settings);
  return findExecutable(settings.command ?? backend.command, agentEnvironment(backend, settings), cwd) !== undefined;
}

/** A provider that runs each turn in a process of another vendor's agent. */
export function createExternalProvider(name: string, settings: ExternalSettings, services: Services): SubagentProvider {
  const backend = backendOf(settings);
  const vet = (draft: Draft): void => {
    const refusal = backend.refusal?.(draft);
    if (refusal) throw new SubagentError('UNSUPPORTED_CAPABILITY', `The provider "${name}" ${refusal}.`);
  };
  return {
    name,
    description: settings.description ?? backend.title,
    capabilities: backend.capabilities,
    inheritsParentContext: false,
    concurrency: settings.concurrency ?? CONCURRENCY,
    resident: true,
    toolNames: ownNames(backend.tools),

    isReady: () => isInstalled(settings, services.config),

    plan(draft) {
      vet(draft);
      const model = modelFor(draft.model, settings, services.config);
      // An agent that works out its own cost knows better than a price list.
      const price = settings.price ?? (backend.reportsCost ? undefined : priceFor(model, settings, services.config));
      return {
        price,
        reportsCost: backend.reportsCost,
        model,
        vendor: VENDORS[settings.type],
        effort: effortFor(draft, settings, services.config),
        outside: true,
        pinned: model,
      };
    },

    prepareContinuable: vet,

    async start(turn) {
      const { runTurn } = await import('./run.js');
      return runTurn(name, { ...services, backend, settings }, turn);
    },
  };
}
