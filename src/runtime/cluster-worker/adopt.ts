import type { Descriptor } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { LoggedEvent } from '../../contract/log.js';
import { budgetSchema, effortSchema } from '../../contract/request.js';
import { parse } from '../../contract/schema.js';
import { replay } from '../child/transition.js';
import type { Keeper } from '../engine.js';
import { folderFor } from '../plan/folder.js';
import { requirePrices } from '../plan/planner.js';
import { depthLimit } from '../plan/policy.js';
import { PARENT } from '../remote/wire.js';

export interface Adoption {
  /** The provider that the lent child is to run on here. */
  provider: string | undefined;
  costIsCapped: boolean;
}

/** The stand-in for whatever is above the lent child. */
export function parentOf(lent: Descriptor, cwd: string): Descriptor {
  const profile = { route: [], policy: lent.profile.policy, tools: [] };
  const place = { id: PARENT, root: PARENT, parentSession: null, delegationDepth: lent.delegationDepth - 1 };
  return { ...lent, ...place, mode: 'client', isolation: undefined, seedLength: 0, budget: {}, cwd, profile };
}

export function lastDescriptor(log: LoggedEvent[]): Descriptor {
  const event = log.findLast(({ type }) => type === 'descriptor' || type === 'retry');
  if (event?.type !== 'descriptor' && event?.type !== 'retry') throw invalid('A log has no descriptor.');
  return event.descriptor;
}

/**
 * Makes a log that came from elsewhere ours. Only names are taken from it: the model, tools and folder are those of our
 * own config, under a policy no wider than ours.
 */
export function adopt(
  keeper: Keeper,
  log: LoggedEvent[],
  parent: Descriptor,
  cwd: string,
  adoption: Adoption,
): LoggedEvent[] {
  const { profiles, config, workspace } = keeper;
  const sent = lastDescriptor(log);
  const isLent = parent.id === PARENT;
  const { agent, persona, policy, outputSchema, route } = sent.profile;
  if (!/^[\w-]{1,100}$/.test(sent.id)) throw invalid('A child has an id that we would never make.');

  const provider = (isLent ? adoption.provider : route[0]?.provider) ?? config.defaultProvider;
  const { mode, origin, isolation } = sent;
  const life = replay(log);
  // The lent child's plan has what its cluster provider adds to the task.
  const asked = (isLent && route[life?.routeIndex ?? 0]?.plan) || sent.profile;
  const { model } = asked;
  const effort = parse(effortSchema.optional(), asked.effort);
  const wish = {
    provider,
    mode,
    origin,
    model,
    effort,
    persona,
    outputSchema,
    delegate: policy.delegate,
    within: policy,
  };
  const planned = profiles.get(wish, parent);
  // The lent child's place in its route is the lender's, whose own fallbacks apply to it.
  const profile = { ...planned, agent, ...(isLent && { route: route.flatMap(() => planned.route.slice(0, 1)) }) };
  const budget = parse(budgetSchema, sent.budget);
  if (budget.cost !== undefined || adoption.costIsCapped) requirePrices(profile);
  if (sent.delegationDepth > depthLimit(profile.policy.maxDepth))
    throw invalid('It is deeper than maxDepth allows here.');

  const hasEnded = life?.state === 'ended';
  const folder =
    hasEnded || !sent.cwd
      ? cwd
      : folderFor(sent.cwd, { cwd, origin: 'model', sandbox: profile.policy.sandbox }, workspace.rules);
  if (isolation) workspace.checkWorktree(folder);
  const descriptor: Descriptor = {
    ...sent,
    root: PARENT,
    parentSession: parent.id,
    remote: undefined,
    cwd: folder,
    budget,
    profile,
  };
  return log.map((event) => {
    if (event.type === 'descriptor' || event.type === 'retry') return { ...event, descriptor };
    // Queued messages are for later turns, which are lent one at a time. A blank keeps their place in the log.
    const isForLater = isLent && event.type === 'mail' && event.mail.kind === 'message';
    return isForLater ? { type: 'print', text: '', seq: event.seq, at: event.at } : event;
  });
}
