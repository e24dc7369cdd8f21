import type { Config } from '../config/schema.js';
import type { LoggedEvent } from '../contract/log.js';
import type { Redactor } from '../contract/text.js';
import { aborted } from '../scheduler/causes.js';
import type { RateGates } from '../scheduler/rate-gate.js';
import type { Slots } from '../scheduler/slots.js';
import type { StoreReader } from '../store/reader.js';
import type { Store } from '../store/store.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Events } from './events.js';
import type { Logger } from './log.js';
import type { Planner } from './plan/planner.js';
import type { Profiles } from './plan/profiles.js';
import type { Registry } from './plan/registry.js';
import type { Forks } from './run/forks.js';
import type { Runs } from './run/runs.js';
import { Trees } from './tree/trees.js';
import { type Activation, activate } from './turn/activation.js';

/** Where children's logs go: the store or, for a subtree that was lent to us, the way back to its own. */
export interface Journal extends Pick<Store, 'append' | 'flushed' | 'failure'> {
  readonly read: Pick<StoreReader, 'history'> & {
    events(id: string, to?: number): AsyncIterable<LoggedEvent> | Iterable<LoggedEvent>;
    tree(id: string): AsyncIterable<LoggedEvent> | Iterable<LoggedEvent>;
  };
}

/** What a runtime's own children share with the subtrees that it has borrowed. */
type Shared = Pick<
  Keeper,
  'config' | 'workspace' | 'redact' | 'log' | 'registry' | 'profiles' | 'planner' | 'slots' | 'gates'
>;

/** All that a child needs in order to run. A supervisor is one, and so is each subtree that it has borrowed. */
export abstract class Keeper {
  declare readonly config: Config;
  declare readonly workspace: Workspace;
  declare readonly redact: Redactor;
  declare readonly log: Logger;
  declare readonly registry: Registry;
  declare readonly profiles: Profiles;
  declare readonly planner: Planner;
  declare readonly slots: Slots;
  declare readonly gates: RateGates;
  abstract readonly runs: Pick<Runs, 'get'>;
  abstract readonly store: Journal;
  /** A borrower has none, since programs fork only at home. */
  readonly forks: Forks | undefined;
  readonly trees: Trees = new Trees(this);
  readonly active = new Set<Activation>();
  readonly activate = activate;
  private readonly drain = new AbortController();
  /** Aborts when the runtime starts to close or suspend, or its store fails. Nothing starts after that. */
  readonly draining: AbortSignal = this.drain.signal;

  constructor(
    { config, workspace, redact, log, registry, profiles, planner, slots, gates }: Shared,
    readonly events: Events,
  ) {
    Object.assign(this, { config, workspace, redact, log, registry, profiles, planner, slots, gates });
  }

  /** Resolves once no child is at work. */
  protected async settled(): Promise<void> {
    await this.trees.loading;
    while (this.active.size > 0) await Promise.all([...this.active].map(({ done }) => done));
  }

  protected halt(unfinished: 'abort' | 'suspend', reason: Error): void {
    this.drain.abort(reason);
    for (const activation of [...this.active]) {
      if (unfinished === 'suspend') activation.abort();
      else activation.fail(aborted('The runtime was closed.'));
    }
    for (const child of this.trees.all) child.changed();
  }
}
