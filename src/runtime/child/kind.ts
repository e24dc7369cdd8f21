import type { Descriptor } from '../../contract/child.js';

/** What the core of the runtime has to know about a kind of child. All else that differs is in that kind's own folder. */
export interface Kind {
  name: 'agent' | 'best-of' | 'workflow' | 'reduce' | 'client';
  /** If not, its children do its work, and each start of its turn begins at the top and finds them again. */
  callsModel: boolean;
  /** Which of its failed children go on from their logs when it is retried. */
  retriedChildren: 'unread' | 'all' | 'none';
}

const AGENT: Kind = { name: 'agent', callsModel: true, retriedChildren: 'unread' };
const BEST_OF: Kind = { name: 'best-of', callsModel: false, retriedChildren: 'none' };
const WORKFLOW: Kind = { name: 'workflow', callsModel: false, retriedChildren: 'all' };
const REDUCE: Kind = { name: 'reduce', callsModel: false, retriedChildren: 'none' };
const CLIENT: Kind = { name: 'client', callsModel: false, retriedChildren: 'none' };

export function kindOf({
  mode,
  bestOf,
  reduce,
  profile,
}: Pick<Descriptor, 'mode' | 'bestOf' | 'reduce' | 'profile'>): Kind {
  if (mode === 'client') return CLIENT;
  if (reduce) return REDUCE;
  if (bestOf) return BEST_OF;
  return profile.route[0]?.plan.runsScript ? WORKFLOW : AGENT;
}
