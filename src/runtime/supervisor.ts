import type { Config } from '../config/schema.js';
import type { Redactor } from '../contract/text.js';
import type { RateGates } from '../scheduler/backoff.js';
import type { Slots } from '../scheduler/slots.js';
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

/** The parts of one runtime, as they see each other. */
export interface Supervisor {
  readonly config: Config;
  readonly workspace: Workspace;
  readonly redact: Redactor;
  readonly log: Logger;
  readonly events: Events;
  readonly registry: Registry;
  readonly planner: Planner;
  readonly slots: Slots;
  readonly gates: RateGates;
  readonly runs: Runs;
  readonly trees: Trees;
  /** Opened on first use, so that checking tasks leaves nothing on disk. */
  readonly store: Store;
  readonly active: Set<Activation>;
  /** Aborts when the runtime starts to close or suspend, or its store fails. Nothing starts after that. */
  readonly draining: AbortSignal;
  /** Carries out a child's open turn, unless that is already being done. */
  activate(child: Child): void;
}
