import type { Descriptor } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { LoggedEvent } from '../../contract/log.js';
import { parse } from '../../contract/parse.js';
import { budgetSchema, effortSchema } from '../../contract/request.js';
import { protectedGlobs } from '../../workspace/checks/patterns.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import { replay } from '../child/transition.js';
import type { SharedParts } from '../engine.js';
import { folderFor } from '../plan/folder.js';
import { requirePrices } from '../plan/planner.js';
import { depthLimit } from '../plan/policy.js';
import { PARENT } from '../remote/wire.js';

type Adopter = Pick<SharedParts, 'profiles' | 'planner' | 'config' | 'workspace'>;

interface Place {
  parent: Descriptor;
  cwd: string;
  provider: string | undefined;
  costIsCapped: boolean;
}

export function standInParent(root: Descriptor, cwd: string): Descriptor {
  const profile = { route: [], policy: root.profile.policy, tools: [] };
  const place = { id: PARENT, root: PARENT, parentSession: null, delegationDepth: root.delegationDepth - 1 };
  return { ...root, ...place, mode: 'client', isolation: undefined, seedLength: 0, budget: {}, cwd, profile };
}

export function lastDescriptor(log: LoggedEvent[]): Descriptor {
  const event = log.findLast((each) => 'descriptor' in each);
  if (!event) throw invalid('A log has no descriptor.');
  return event.descriptor;
}

/**
 * Plans a submitter's child again, and puts that plan in its log. Only names are taken from the submitter: the model,
 * tools and folder are those of our own config, under a policy no wider than ours.
 */
export function adopt(parts: Adopter, log: LoggedEvent[], place: Place): LoggedEvent[] {
  const { profiles, planner, config, workspace } = parts;
  const { parent, cwd } = place;
  const sent = lastDescriptor(log);
  const isRoot = parent.id === PARENT;
  const { agent, persona, policy, outputSchema, route } = sent.profile;
  if (!/^[\w-]{1,100}$/.test(sent.id)) throw invalid('A child has an id that we would never make.');

  const provider = (isRoot ? place.provider : route[0]?.provider) ?? config.defaultProvider;
  const { mode, origin, isolation } = sent;
  const status = replay(log);
  // The root's plan has the model and the effort that its cluster provider may have added to the task.
  const asked = (isRoot && route[status?.routeIndex ?? 0]?.plan) || sent.profile;
  const { model } = asked;
  const effort = parse(effortSchema.optional(), asked.effort);
  const { delegate } = policy;
  const request = { provider, mode, origin, model, effort, persona, outputSchema, delegate, within: policy };
  const own = profiles.get({ ...request, escalate: isRoot ? undefined : sent.profile.escalate }, parent);
  const planned = planner.instructions.with(own, sent.profile.instructions);
  // The submitter applies the root's fallbacks and escalations. Every place in its route is filled alike, so that `routeIndex` holds.
  const profile = { ...planned, agent, ...(isRoot && { route: route.flatMap(() => planned.route.slice(0, 1)) }) };
  const budget = parse(budgetSchema, sent.budget);
  if (budget.cost !== undefined || place.costIsCapped) requirePrices(profile);
  if (sent.delegationDepth > depthLimit(profile.policy.maxDepth))
    throw invalid('It is deeper than maxDepth allows here.');

  const hasEnded = status?.state === 'ended';
  const folder =
    hasEnded || !sent.cwd
      ? cwd
      : folderFor(sent.cwd, { cwd, origin: 'model', sandbox: profile.policy.sandbox }, workspace.rules);
  if (isolation) repositoryFor(folder);
  if (sent.check) protectedGlobs(sent.check.protect, folder);
  const descriptor: Descriptor = {
    ...sent,
    root: PARENT,
    parentSession: parent.id,
    remote: undefined,
    base: undefined,
    cwd: folder,
    budget,
    profile,
  };
  return log.map((event) => {
    if ('descriptor' in event) return { ...event, descriptor };
    // The root's queued messages are for later turns, which are sent one at a time. A blank keeps their place in the log.
    const isForLater = isRoot && event.type === 'mail' && event.mail.kind === 'message';
    return isForLater ? { type: 'print', text: '', seq: event.seq, at: event.at } : event;
  });
}
