import { findModel } from '../../src/config/models.js';
import type { Config, ModelConfig } from '../../src/config/schema.js';
import type { ProviderPlan } from '../../src/contract/child.js';
import type { Turn } from '../../src/contract/provider.js';
import type { Recipe } from '../../workers/protocol.js';
import { FILE_TOOLS } from '../../workers/tools/definitions.js';

/** The same for every child, and with nothing of its place in the tree, so that a fork can begin as its parent did. */
const SYSTEM_PROMPT =
  'You are a subagent. Do the task that you are given, with the tools that you have; nobody can answer questions or ' +
  'approve anything. Your last message is all that your parent will see, so make it complete, and to the point.';

/** What a thread child keeps for life. */
export interface Pinned {
  /** Its model's name in the config, and what that stood for. */
  name: string;
  model: ModelConfig;
  modules: string[];
  userTools: string[];
}

const recipes = new WeakMap<ProviderPlan, Recipe>();
let made = 0;

export function pinnedOf({ pinned }: ProviderPlan): Pinned | undefined {
  return (pinned as Partial<Pinned> | undefined)?.modules ? (pinned as unknown as Pinned) : undefined;
}

export function recipeFor({ plan, descriptor: { profile } }: Turn, config: Config): Recipe {
  const known = recipes.get(plan);
  if (known) return known;
  const pinned = pinnedOf(plan) as Pinned;
  // The model is the child's for life, but its address and key are whatever the config now says that they are.
  const current = findModel(config, pinned.name);
  const model = current?.model === pinned.model.model && current.api === pinned.model.api ? current : pinned.model;
  const tools = [...(plan.tools ?? []), ...profile.tools];
  const names = tools.map(({ name }) => name);
  const files = names.filter((name) => FILE_TOOLS.some((tool) => tool.name === name));
  const recipe: Recipe = {
    id: ++made,
    model: { ...model, effort: pinned.model.effort },
    apiKey: model.apiKeyEnv && process.env[model.apiKeyEnv],
    system: profile.persona ? `${profile.persona}\n\n${SYSTEM_PROMPT}` : SYSTEM_PROMPT,
    tools,
    toolbox: {
      sandbox: profile.policy.sandbox,
      modules: pinned.modules,
      files,
      user: pinned.userTools,
      remote: names.filter((name) => !files.includes(name) && !pinned.userTools.includes(name)),
      endsTurn: tools.flatMap(({ name, endsTurn }) => (endsTurn ? name : [])),
    },
  };
  recipes.set(plan, recipe);
  return recipe;
}
