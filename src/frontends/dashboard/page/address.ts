// What the page shows is in its address, so that Back, a reload and a bookmark all work.
import { signal } from '@preact/signals';
import { exportDrafts, importDrafts } from './drafts.js';

const FIELDS = [
  ...['run', 'child', 'tab', 'view', 'search'],
  ...['status', 'phase', 'merged', 'sort'],
  ...['where', 'wrong', 'by', 'descending', 'count'],
] as const;
const LINK = /^(http:\/\/(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?)\/?#token=([\w-]+)/;

export type Address = Partial<Record<(typeof FIELDS)[number], string>>;

export const address = signal<Address>({});

/** Without the fields that are empty. */
export const queryOf = (fields: Record<string, string | undefined>): string =>
  `${new URLSearchParams(Object.entries(fields).filter((entry): entry is [string, string] => Boolean(entry[1])))}`;

export const fragmentOf = (fields: Record<string, string | undefined>): string => `#${queryOf(fields)}`;

/** `replace` is for small steps, such as each letter of a search, which Back should not go through one by one. */
export function go(next: Address, how: 'push' | 'replace' = 'push'): void {
  const fragment = fragmentOf(next);
  const isNew = how === 'push' && fragment !== fragmentOf(address.peek());
  address.value = next;
  history[isNew ? 'pushState' : 'replaceState'](null, '', fragment === '#' ? '/' : fragment);
}

/** The token is taken out of the address, so that it is in no screenshot or bookmark. */
export function readAddress(): void {
  const given = new URLSearchParams(location.hash.slice(1));
  const next: Address = Object.fromEntries(
    FIELDS.flatMap((name) => (given.get(name) ? [[name, given.get(name)]] : [])),
  );
  const token = given.get('token');
  if (token) {
    localStorage.setItem('token', token);
    importDrafts(given.get('drafts'));
  }
  const isOnlyNewToken = token && [undefined, address.peek().run].includes(next.run);
  go(isOnlyNewToken ? { ...address.peek(), ...next } : next, 'replace');
}

/** Goes to the dashboard that a link names, with the same view and drafts. Says whether it was such a link. */
export function moveTo(link: string): boolean {
  const [, origin, token] = LINK.exec(link.trim()) ?? [];
  if (origin) location.replace(`${origin}/${fragmentOf({ token, ...address.peek(), drafts: exportDrafts() })}`);
  return origin !== undefined;
}
