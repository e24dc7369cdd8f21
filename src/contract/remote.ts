// A turn can be lent to another runtime, which runs the child and its whole subtree. The lender's store stays the truth:
// the borrower keeps nothing, sends every event home, and counts it as stored once home says so.
import type { Progress } from './events.js';
import type { ChildEvent, LoggedEvent, Mail, StopKind } from './log.js';
import type { TurnOutcome } from './provider.js';
import type { StopCause } from './result.js';
import type { Price } from './usage.js';

type Unit = 'tokens' | 'cost';

/** All that a borrower starts from. It names models, providers and folders, and holds no key and no code. */
export interface Snapshot {
  /** The lent child's log, and then its descendants', in pre-order. Each `cwd` is relative to the parent's. */
  logs: LoggedEvent[][];
  /** The units in which something above the child has a cap. Steps must then be leased from home. */
  capped: Unit[];
  /** How many children models have started in the run, and may. */
  children: { started: number; limit: number };
}

export interface CapData {
  unit: Unit;
  limit: number;
  holder: { kind: 'run' | 'child' | 'guard'; id: string };
}

export type ToBorrower =
  | { type: 'snapshot'; snapshot: Snapshot }
  | { type: 'stop'; id: string; kind: StopKind; cause: StopCause }
  | { type: 'mail'; id: string; mail: Mail }
  | { type: 'suspend' }
  | { type: 'stored'; key: number; started: number }
  /** With no `outputTokens`, the cap cannot pay for the step at all. */
  | { type: 'leased'; key: number; outputTokens?: number; isShare?: boolean; cap?: CapData };

export type ToLender =
  /** `inherit` comes with a fork's descriptor, since the two logs number their events differently. */
  | { type: 'event'; id: string; event: ChildEvent; inherit?: 'turns' | 'steps' }
  | { type: 'progress'; id: string; progress: Progress }
  | { type: 'flush'; key: number }
  | {
      type: 'lease';
      key: number;
      id: string;
      inputTokens: number;
      outputLimit: number;
      likelyOutput: number;
      price: Price | undefined;
    }
  | { type: 'release'; key: number }
  | { type: 'keep-back'; id: string; amount: Record<Unit, number> }
  | { type: 'refused'; diagnostic: string };

/** The lender's end. A turn may be lent again after a loan has closed with no outcome. */
export interface Loan {
  /** Gives nothing if the loan was closed before the turn had ended. */
  readonly outcome: Promise<TurnOutcome | undefined>;
  receive(message: ToLender): void;
  /** From here on, nothing that the borrower says changes anything. */
  close(): void;
}

/** The borrower's end. */
export interface Borrowed {
  /** Resolves once nothing of the subtree runs here any more. */
  readonly done: Promise<void>;
  receive(message: ToBorrower): void;
  /** Suspends the subtree without waiting for the lender, which is gone. */
  abandon(): void;
}

export type Borrow = (provider: string | undefined, snapshot: Snapshot, send: (message: ToLender) => void) => Borrowed;
