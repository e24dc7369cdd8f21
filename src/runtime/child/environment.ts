import { toEnvironment } from '../../process/outer.js';
import type { Child } from './child.js';

/** Tells an Offshoot that one of the child's commands starts what it is running under. */
export function environmentOf({ account, run, descriptor }: Child, isUnderOuterCap: boolean): Record<string, string> {
  const { delegationDepth: depth, profile } = descriptor;
  const isCapped = account.caps.length > 0 || run.record.budget.children !== undefined || isUnderOuterCap;
  return toEnvironment({ depth, policy: profile.policy, cap: isCapped ? 'unmetered' : undefined });
}
