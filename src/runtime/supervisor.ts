import type { Config } from '../config/schema.js';
import type { Redactor } from '../contract/text.js';
import type { RateGates } from '../scheduler/backoff.js';
import type { Slots } from '../scheduler/slots.js';
import type { StoreReader } from '../store/reader.js';
import type { Store } from '../store/store.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Activation } from './activation.js';
import type { Child } from './child.js';
import type { Events } from './events.js';
import type { Logger } from './log.js';
import type { Planner } from './planner.js';
import type { Registry } from './registry.js';
import type { Runs } from './runs.js';
import type { Trees } from './trees.js';

/** Where children's logs go: the store or, for a subtree that was lent to us, the way back to its own. */
export interface Journal extends Pick<Store, 'append' | 'flushed' | 'failure'> {
  readonly read: Pick<StoreReader, 'history' | 'tree'>;
}

/** All that a child needs in order to run. */
export interface Keeper {
  readonly config: Config;
  readonly workspace: Workspace;
  readonly redact: Redactor;
  readonly log: Logger;
  readonly events: Events;
  readonly registry: Registry;
  readonly planner: Planner;
  readonly slots: Slots;
  readonly gates: RateGates;
  readonly runs: Pick<Runs, 'get'>;
  readonly trees: Trees;
  readonly store: Journal;
  readonly active: Set<Activation>;
  /** Aborts when the runtime starts to close or suspend, or its store fails. Nothing starts after that. */
  readonly draining: AbortSignal;
  /** Carries out a child's open turn, unless that is already being done. */
  activate(child: Child): void;
}

/** The parts of one runtime, as they see each other. */
export interface Supervisor extends Keeper {
  readonly runs: Runs;
  /** Opened on first use, so that checking tasks leaves nothing on disk. */
  readonly store: Store;
}
