import type { ToolDefinition } from './tool.js';

/** From narrowest to widest. */
export const SANDBOXES = ['read-only', 'workspace-write', 'full-access'] as const;
export type Sandbox = (typeof SANDBOXES)[number];

export interface ToolFilter {
  /** Absent allows every tool; empty allows none. */
  allow?: string[];
  deny?: string[];
}

export type MaxDepth = number | 'provider-managed';

/** Fixed when a child is created, and never wider than its parent's. */
export interface Policy {
  sandbox: Sandbox;
  toolFilter: ToolFilter;
  delegate: boolean;
  maxDepth: MaxDepth;
  /** The hosts that it may reach. Absent if there are none. */
  network?: string[];
  /** The tools whose calls a person must allow first. Absent if there are none. */
  approve?: string[];
}

/** A name that ends in `*`, such as `mcp__github__*`, stands for every tool that starts that way. */
const namesTool = (list: string[], tool: string): boolean =>
  list.some((name) => (name.endsWith('*') ? tool.startsWith(name.slice(0, -1)) : name === tool));

export const permits = ({ allow, deny = [] }: ToolFilter, tool: string): boolean =>
  (!allow || namesTool(allow, tool)) && !namesTool(deny, tool);

/** An answer, or a question to the person who would be asked, has no effect that needs their leave. */
export const needsApproval = (
  { approve }: Policy,
  { name, endsTurn }: Pick<ToolDefinition, 'name' | 'endsTurn'>,
): boolean => approve !== undefined && !endsTurn && name !== 'ask_user' && namesTool(approve, name);

export const isFiltered = ({ allow, deny }: ToolFilter): boolean => allow !== undefined || Boolean(deny?.length);

export const isWider = (a: Sandbox, b: Sandbox): boolean => SANDBOXES.indexOf(a) > SANDBOXES.indexOf(b);

/** What the file tools must keep to, besides the child's folder and sandbox. Plain data, sent to threads. */
export interface FileRules {
  /** Paths that are neither read nor written, unless the child's own folder is inside one. */
  hidden: string[];
  locked: string[];
  allowRead: string[];
  /** The folder of the worktrees, which also has the files of checks' long output. */
  worktrees?: string;
  /** What commands get besides: the config's `readable` and `cache`, and the folder of the caches that children share. */
  commands?: { readable: string[]; cache: string[]; cacheHome: string };
}
