// A cluster worker runs a child and its whole subtree for the submitter, which is the runtime that owns the run. The
// worker stores nothing: it sends each event to the submitter, and treats it as stored once the submitter says so.

import type { Progress } from './events.js';
import type { ChildEvent, LoggedEvent, Mail, StopKind } from './log.js';
import type { Price } from './price.js';
import type { StopCause } from './result.js';
import type { Amount, TokenCounts, Uncounted } from './usage.js';

/** All that a worker starts from. It names models, providers and folders, and holds no key and no code. */
export interface Snapshot {
  /** The log of the subtree's root, and then its descendants', in pre-order. Each `cwd` is relative to the parent's. */
  logs: LoggedEvent[][];
  /** The units in which something above the root has a cap. The worker must then lease each step from the submitter. */
  capped: (keyof Amount)[];
  children: { started: number; limit: number };
}

export interface Cap {
  unit: keyof Amount;
  limit: number;
  /** `guard`: a default limit, which counts only the child's own tokens. */
  holder: { kind: 'run' | 'child' | 'guard'; id: string };
}

export interface StepSize {
  inputTokens: number;
  uncounted?: Uncounted;
  showsOutput?: boolean;
  outputLimit: number;
  /** If the step gets only its share of a cap, that share is at least this. */
  likelyOutput: number;
  price: Price | undefined;
}

export type ToWorker =
  | { type: 'snapshot'; snapshot: Snapshot }
  | { type: 'stop'; id: string; kind: StopKind; cause: StopCause }
  | { type: 'mail'; id: string; mail: Mail }
  | { type: 'suspend' }
  | { type: 'stored'; key: number; started: number }
  /** With no `outputTokens`, the cap cannot pay for the step at all. */
  | { type: 'leased'; key: number; outputTokens?: number; isShare?: boolean; cap?: Cap };

export type ToSubmitter =
  /** `inherit` comes with a fork's descriptor, since the two logs number their events differently. */
  | { type: 'event'; id: string; event: ChildEvent; inherit?: 'turns' | 'steps' }
  | { type: 'progress'; id: string; progress: Progress }
  | { type: 'flush'; key: number }
  | ({ type: 'lease'; key: number; id: string; model: string } & StepSize)
  /** With `usage`, the backend has served the step. */
  | { type: 'release'; key: number; usage?: TokenCounts }
  | { type: 'keep-back'; id: string; amount: Amount }
  | { type: 'refused'; diagnostic: string };

export interface WorkerSubtree {
  readonly done: Promise<void>;
  receive(message: ToWorker): void;
  /** Suspends the subtree without waiting for the submitter, which is gone. */
  abandon(): void;
}

export type RunSubtree = (
  provider: string | undefined,
  snapshot: Snapshot,
  send: (message: ToSubmitter) => void,
) => WorkerSubtree;
