import { findModel } from '../../config/models.js';
import { providersOf } from '../../config/providers.js';
import type { Config } from '../../config/schema.js';
import type { Profile } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import { unknownName } from '../../contract/parse.js';
import type { ChildStatus } from '../child/status.js';
import type { Registry } from './registry.js';

/** A name in `escalate` is a provider's, a model's of the config, or else a model's that the task's own agent knows. */
export function escalationTo(
  name: string,
  first: string,
  config: Config,
  registry: Registry,
): { provider: string; model?: string } {
  const providers = registry.all.map((provider) => provider.name);
  if (providers.includes(name)) return { provider: name };
  const type = new Map(providersOf(config)).get(first)?.type;
  const usesConfigModels = type === 'spawn' || type === 'fork';
  if (findModel(config, name) && usesConfigModels) return { provider: first, model: name };
  if (Object.hasOwn(config.models, name) && type !== 'cluster') return { provider: 'spawn', model: name };
  if (!usesConfigModels) return { provider: first, model: name };
  throw invalid(`escalate: ${unknownName('provider or model', name, [...providers, ...Object.keys(config.models)])}`);
}

/** The place in its route of the provider that a task is escalated to next, or -1. */
export const nextTier = ({ descriptor, routeIndex }: ChildStatus): number =>
  descriptor.profile.route.findIndex(({ escalation }, index) => escalation && index > routeIndex);

/** A task's profile with only the provider that it is on, and that one's fallbacks. */
export function currentTier(status: ChildStatus): Profile {
  const { escalate, ...profile } = status.descriptor.profile;
  const end = nextTier(status);
  const tier = profile.route.slice(status.routeIndex, end < 0 ? undefined : end);
  const route = tier.map(({ provider, plan }) => ({ provider, plan }));
  return { ...profile, route, model: modelAt(profile, status.routeIndex) };
}

/** A model's name means something to one backend only, so each fallback keeps its own. */
export const modelAt = ({ route, model }: Profile, index: number): string | undefined =>
  index === 0 ? model : route[index]?.escalation?.model;
