import type { RunBudget } from './budget.js';
import type { Json, ToolOutput } from './message.js';
import type { ToolDefinition } from './tool.js';

/** A parent that lives outside the runtime, such as an MCP client. It delegates through the same tools as a child. */
export interface Client {
  /** The parent of its children, and their run. Both are new after someone has killed that run. */
  readonly id: string;
  readonly run: string;
  /** They follow the provider registry. */
  tools(): ToolDefinition[];
  /** Never rejects: whatever is refused comes back as a tool error. */
  call(name: string, args: unknown, options?: CallOptions): Promise<ToolReply>;
  /** How many of its children are at work, and how many have settled. */
  counts(): { running: number; settled: number };
  /** Kills its children, and resolves once they have ended. */
  close(): Promise<void>;
}

export interface ClientOptions {
  /** Its name in `offshoot list`. */
  label?: string;
  cwd?: string;
  /** For all of its children together. Laid over the config's `runBudget`. */
  budget?: RunBudget;
  /** The size of one reply, `content` and `news` together. At least 4,000; by default 60,000. */
  maxResultBytes?: number;
  /** Lets it list and carry on the children of clients with the same label and folder, once their process has gone. */
  adopts?: boolean;
  /** Kept with its run, for the caller to find its configuration again. */
  launch?: Json;
}

export interface CallOptions {
  /** Cancels the call, and kills the children that it started in the foreground. */
  signal?: AbortSignal;
  /** Aborts if nobody will read the reply. The children go on, and their results stay unread. */
  lost?: AbortSignal;
  /** After this long, a call that waits hands back its children's ids and leaves them running. */
  patienceMs?: number;
}

export interface ToolReply extends ToolOutput {
  /** Reports and notices that have arrived, and what is still to come. A client cannot be woken, so they come with a reply. */
  news?: string;
}

/** A server on standard input and output. */
export interface Served {
  gone: Promise<void>;
  /** Leaves unfinished children for a later connection. */
  suspend(): Promise<void>;
}
