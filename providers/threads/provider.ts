import { findModel } from '../../src/config/models.js';
import { knownPrice, knownWindow } from '../../src/config/prices.js';
import type { Config, ModelConfig, ProviderConfig } from '../../src/config/schema.js';
import type { ProviderPlan } from '../../src/contract/child.js';
import { invalid, SubagentError } from '../../src/contract/errors.js';
import type { Json } from '../../src/contract/message.js';
import { unknownName } from '../../src/contract/parse.js';
import { permits } from '../../src/contract/policy.js';
import { ALL_CAPABILITIES, type Draft, type SubagentProvider } from '../../src/contract/provider.js';
import type { ToolDefinition } from '../../src/contract/tool.js';
import { threadCapacity } from '../../src/pool/limits.js';
import type { Pool } from '../../src/pool/pool.js';
import type { LoopConfig } from '../../src/pool/protocol.js';
import { messageOf } from '../../src/util/errors.js';
import type { Redactor } from '../../src/util/text.js';
import type { Workspace } from '../../src/workspace/workspace.js';
import { absentToolOf } from './absent-tools.js';
import { batchesOf } from './batches.js';
import { loopConfigFor, settingsOf, systemPromptOf } from './loop-config.js';
import { backendOf, lackOf, type Pinned, pinnedOf, withoutHeaderValues } from './pinned.js';
import { runOnHosts } from './turn.js';

interface ThreadServices {
  config: Config;
  pool: Pool;
  workspace: Workspace;
  userTools: ToolDefinition[];
  redact: Redactor;
}

type ThreadSettings = Extract<ProviderConfig, { type: 'spawn' | 'fork' }>;

/** `spawn` and `fork`: our own agent loop, on a worker thread. They differ only in what the runtime seeds them with. */
export function createThreadProvider(
  name: string,
  settings: ThreadSettings,
  services: ThreadServices,
): SubagentProvider {
  // Only then does every child in flight keep a thread.
  const capacity = services.config.threads === 'fresh' ? threadCapacity() : undefined;
  const guarded = [...services.userTools, ...services.workspace.objects.definitions].flatMap(
    ({ name, mayNeedApproval }) => (mayNeedApproval ? name : []),
  );
  return {
    name,
    description: settings.description,
    concurrency: settings.concurrency ?? capacity,
    inheritsParentContext: settings.type === 'fork',
    capabilities: ALL_CAPABILITIES,
    isReady: () => Object.keys(services.config.models).length > 0,
    lacks: (plan) => absentToolOf(plan, services.workspace) ?? lackOf(plan, services.config),
    plan: (draft) => plan(draft, settings, services),
    backendOf: (plan) => backendOf(pinnedOf(plan) as Pinned, services.config),
    settingsOf: (plan) => settingsOf(plan, services.config),
    systemPromptOf,
    batchesOf: (plan) => batchesOf(plan, services.config),
    prepareContinuable() {},
    warmUp: () => services.pool.warmUp(),
    async start(turn) {
      const absent = absentToolOf(turn.plan, services.workspace);
      if (absent) return { stopReason: 'error', diagnostic: absent };
      let loopConfig: LoopConfig;
      try {
        loopConfig = loopConfigFor(turn, services.config, guarded);
      } catch (error) {
        return { stopReason: 'error', diagnostic: messageOf(error), unavailable: true };
      }
      return runOnHosts(turn, loopConfig, services);
    },
  };
}

function plan(
  draft: Draft,
  settings: ThreadSettings,
  { config, workspace, userTools, redact }: ThreadServices,
): ProviderPlan {
  const { toolFilter } = draft.policy;
  const asked = (draft.model === 'inherit' ? undefined : draft.model) ?? settings.model;
  const parent = draft.parent && pinnedOf(draft.parent);
  const { name, model } = asked === undefined && parent ? parent : lookUp(config, asked ?? 'default');
  const isBatched = config.tier === 'batch';
  if (isBatched && model.api === 'ai-sdk')
    throw new SubagentError(
      'UNSUPPORTED_CAPABILITY',
      `The model "${name}" is called through an AI SDK package, which has no batch API here; leave out --tier batch.`,
    );
  const effort = draft.effort ?? settings.effort ?? model.effort;
  const user = userTools.filter((tool) => permits(toolFilter, tool.name));
  const all = [...workspace.tools(draft.policy).filter((tool) => permits(toolFilter, tool.name)), ...user];
  // A tool of the user's that is called web_fetch takes the place of ours.
  const tools = [...new Map(all.map((tool) => [tool.name, tool])).values()];
  const pinned: Pinned = {
    name,
    model: redact({ ...withoutHeaderValues(model), effort }),
    modules: user.length > 0 ? config.tools : [],
    userTools: user.map((tool) => tool.name),
  };
  return {
    tools,
    price: knownPrice(model),
    contextWindow: knownWindow(model),
    model: model.model,
    vendor: vendorOf(model),
    effort,
    ...(isBatched && { isBatched }),
    pinned: pinned as unknown as Json,
  };
}

function vendorOf({ api, package: name = '' }: ModelConfig): string | undefined {
  if (api === 'ai-sdk') return /^@ai-sdk\/(.+)/.exec(name)?.[1];
  return api === 'anthropic' ? 'anthropic' : 'openai';
}

function lookUp(config: Config, name: string): { name: string; model: ModelConfig } {
  const model = findModel(config, name);
  const names = Object.keys(config.models);
  if (model) return { name, model };
  if (name === 'default' && names.length === 1) return lookUp(config, names[0] as string);
  if (names.length > 0) throw invalid(unknownName('model', name, names));
  throw invalid(
    'No model is configured. Set OPENAI_API_KEY or ANTHROPIC_API_KEY and pass --model NAME, pass --base-url and ' +
      '--model for a server of your own, or add models.default to the config. "offshoot demo" needs none.',
  );
}
