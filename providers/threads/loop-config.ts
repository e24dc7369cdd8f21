import { join } from 'node:path';
import type { Config } from '../../src/config/schema.js';
import { withoutTier } from '../../src/config/tier.js';
import type { Profile, ProviderPlan } from '../../src/contract/child.js';
import { needsApproval } from '../../src/contract/policy.js';
import type { Turn } from '../../src/contract/provider.js';
import { ASK_USER } from '../../src/contract/question.js';
import type { LoopConfig } from '../../src/pool/protocol.js';
import { digestOfFile } from '../../src/util/files/digest.js';
import { loadedBy } from '../../src/workspace/sandbox/imports.js';
import { FILE_TOOLS } from '../../src/workspace/tools/definitions.js';
import { asConfiguredNow, modelToCall, type Pinned, pinnedOf } from './pinned.js';

/** The same for every child, and with nothing of its place in the tree, so that a fork can begin as its parent did. */
const systemPrompt = (hasPerson: boolean): string =>
  'You are a subagent. Do the task that you are given, with the tools that you have' +
  (hasPerson ? '' : '; nobody can answer questions or approve anything') +
  '. Your last message is all that your parent will see, so make it complete, and to the point.';

export const systemPromptOf = ({ persona, instructions, tools }: Profile, briefing: string): string =>
  [persona, systemPrompt(tools.some(({ name }) => name === ASK_USER)), instructions, briefing]
    .filter(Boolean)
    .join('\n\n');

const MAX_BRIEFINGS = 64;

/** By plan and briefing. */
const configs = new WeakMap<ProviderPlan, Map<string, LoopConfig>>();
let made = 0;

/** `guarded` are the tools that may want approval now. A child's own list is as old as the child. */
export function loopConfigFor(
  { plan, briefing, descriptor: { profile } }: Turn,
  config: Config,
  guarded: string[],
): LoopConfig {
  const siblings = configs.get(plan) ?? new Map<string, LoopConfig>();
  const known = siblings.get(briefing);
  if (known) return known;
  const pinned = pinnedOf(plan) as Pinned;
  const tools = [...(plan.tools ?? []), ...profile.tools];
  const names = tools.map(({ name }) => name);
  const files = names.filter((name) => FILE_TOOLS.some((tool) => tool.name === name));
  const asks = profile.tools.some(({ name }) => name === ASK_USER);
  const consulted = tools.flatMap((tool) =>
    guarded.includes(tool.name) ||
    tool.mayNeedApproval ||
    needsApproval(profile.policy, tool) ||
    (asks && tool.name === ASK_USER)
      ? tool.name
      : [],
  );
  const loopConfig: LoopConfig = {
    id: ++made,
    ...modelToCall(pinned, config),
    isBatched: plan.isBatched ?? false,
    system: systemPromptOf(profile, briefing),
    tools,
    consulted,
    modules: pinned.modules,
    toolNames: {
      files,
      user: pinned.userTools,
      supervisor: names.filter((name) => !files.includes(name) && !pinned.userTools.includes(name)),
      endsTurn: tools.flatMap(({ name, endsTurn }) => (endsTurn ? name : [])),
      // Children of a child that only reads can only read as well.
      reads: [...(plan.tools ?? []), ...(profile.policy.sandbox === 'read-only' ? profile.tools : [])].flatMap(
        ({ name, readOnly, endsTurn }) => (readOnly && !endsTurn ? name : []),
      ),
      delegation: profile.tools.flatMap(({ name, endsTurn }) => (endsTurn ? [] : name)),
    },
  };
  if (siblings.size >= MAX_BRIEFINGS) siblings.clear();
  configs.set(plan, siblings.set(briefing, loopConfig));
  return loopConfig;
}

/** What shapes a child's answers besides its profile. What a call costs, and how long it is waited for, does not. */
export function settingsOf(plan: ProviderPlan, config: Config): unknown {
  const { name, modules, ...pinned } = pinnedOf(plan) as Pinned;
  const { price, stallTimeout, maxRetries, apiKeyEnv, ...model } = withoutTier(
    asConfiguredNow({ ...pinned, name, modules }, config),
  );
  const code = loadedBy([...modules, model.package ?? '']).map(
    (path) => digestOfFile(path) ?? digestOfFile(join(path, 'package.json')),
  );
  const hasServers = plan.tools?.some((tool) => tool.name.startsWith('mcp__'));
  const objects = config.toolObjects.filter(({ name }) => plan.tools?.some((tool) => tool.name === name));
  code.push(...objects.map(({ execute }) => String(execute)));
  return { ...pinned, model, code, system: systemPrompt(false), servers: hasServers && config.mcpServers };
}
