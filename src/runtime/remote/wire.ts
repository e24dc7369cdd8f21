import type { Descriptor } from '../../contract/child.js';

/** On a worker, the id of whatever is above the subtree's root. The submitter passes reports to it on to the real parent. */
export const PARENT = 'parent';

/** A plan says where keys go and which code is loaded, so each side makes its own and sends none. */
export function withNamesOnly(descriptor: Descriptor, cwd: string): Descriptor {
  const { route, ...profile } = descriptor.profile;
  const names = route.map(({ provider, plan: { model, vendor, effort } }) => ({
    provider,
    plan: { model, vendor, effort },
  }));
  return { ...descriptor, cwd, profile: { ...profile, route: names, tools: [] } };
}
