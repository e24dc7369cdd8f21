import type { Config } from '../config/schema.js';
import type { Redactor } from '../contract/text.js';
import { fromEnvironment } from '../process/outer.js';
import { RateGates } from '../scheduler/backoff.js';
import { aborted } from '../scheduler/causes.js';
import { Slots } from '../scheduler/slots.js';
import { Store } from '../store/store.js';
import type { Workspace } from '../workspace/workspace.js';
import { type Activation, activate } from './activation.js';
import { Events } from './events.js';
import type { Logger } from './log.js';
import { Owners } from './owners.js';
import { Planner } from './planner.js';
import { Profiles } from './profiles.js';
import { Registry } from './registry.js';
import { closing, Runs } from './runs.js';
import type { Supervisor } from './supervisor.js';
import { Trees } from './trees.js';

export interface Services {
  config: Config;
  workspace: Workspace;
  redact: Redactor;
  log: Logger;
  /** The names of the working tools and the user's own. */
  toolNames: readonly string[];
  /** Why providers are holding work up just now. */
  holdups(): string[];
  /** Ends the processes that providers and tools use. */
  release(): Promise<void>;
}

/** Makes the parts of a runtime, and takes them down again. */
export class Core implements Supervisor {
  readonly config: Config;
  readonly workspace: Workspace;
  readonly redact: Redactor;
  readonly log: Logger;
  readonly events: Events;
  readonly registry: Registry;
  readonly planner: Planner;
  readonly slots: Slots;
  readonly gates = new RateGates();
  readonly owners = new Owners(this);
  readonly runs = new Runs(this, () => this.owners.server.address());
  readonly trees = new Trees(this);
  readonly active = new Set<Activation>();
  readonly activate = activate;
  private readonly drain = new AbortController();
  readonly draining: AbortSignal = this.drain.signal;
  private opened: Store | undefined;
  private closed: Promise<void> | undefined;

  constructor(private readonly services: Services) {
    const { config, workspace, toolNames } = services;
    ({ config: this.config, workspace: this.workspace, redact: this.redact, log: this.log } = services);
    this.events = new Events(this.log);
    this.registry = new Registry(this.events);
    this.slots = new Slots(config.concurrency);
    this.planner = new Planner(
      config,
      this.registry,
      workspace,
      new Profiles(config, this.registry, toolNames, fromEnvironment(), this.redact),
      this.redact,
    );
  }

  get store(): Store {
    if (!this.opened) this.runs.refuseIfDraining();
    const { state: folder, stateIsNamed: named } = this.config;
    this.opened ??= new Store({ folder, named, onFailure: (error) => this.halt('suspend', error) });
    return this.opened;
  }

  holdups(): string[] {
    return [...this.gates.holdups(), ...this.services.holdups()];
  }

  async idle(): Promise<void> {
    do {
      await Promise.all([...this.active].map(({ done }) => done));
      await this.opened?.flushed();
    } while (this.active.size > 0);
  }

  close(unfinished: 'abort' | 'suspend'): Promise<void> {
    this.closed ??= (async () => {
      this.halt(unfinished, closing());
      await this.idle();
      await this.services.release();
      await this.opened?.close();
      // Last, since another process may take our runs over as soon as it is gone.
      await this.owners.server.close();
    })();
    return this.closed;
  }

  private halt(unfinished: 'abort' | 'suspend', reason: Error): void {
    this.drain.abort(reason);
    for (const activation of [...this.active]) {
      if (unfinished === 'suspend') activation.abort();
      else activation.fail(aborted('The runtime was closed.'));
    }
    for (const child of this.trees.all) child.changed();
  }
}
