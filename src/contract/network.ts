import type { Policy } from './policy.js';

/** Something that a child did on the network. */
export type NetworkUse =
  /** `web_fetch` asked for `url`. `digest` is of what it got, or of the failure. `page` is where it read that, after redirects. */
  | { type: 'fetched'; url: string; digest: string; page?: string }
  /** A command was let through to a host. What it got there is not known. */
  | { type: 'connected'; host: string }
  /** `host` is what the list would have to name. */
  | { type: 'refused'; host: string };

/** The hosts that something may reach, and who is told what it did. */
export interface NetworkAccess {
  hosts: readonly string[];
  report?(use: NetworkUse): void;
}

export const networkOf = (
  { network = [] }: Pick<Policy, 'network'>,
  report?: NetworkAccess['report'],
): NetworkAccess => ({ hosts: network, report });

export function describeUse(use: NetworkUse): string {
  if (use.type === 'fetched') return use.page ? `read ${use.page}` : `could not fetch ${use.url}`;
  return use.type === 'connected' ? `connected to ${use.host}` : `was refused ${use.host}`;
}
