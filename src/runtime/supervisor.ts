import type { Config } from '../config/schema.js';
import type { Redactor } from '../contract/text.js';
import { fromEnvironment } from '../process/outer.js';
import { RateGates } from '../scheduler/rate-gate.js';
import { Slots } from '../scheduler/slots.js';
import type { Commits } from '../store/commits.js';
import { Store } from '../store/store.js';
import type { Workspace } from '../workspace/workspace.js';
import { Owners } from './control/dispatcher.js';
import { Keeper } from './engine.js';
import { Events } from './events.js';
import type { Logger } from './log.js';
import { Planner } from './plan/planner.js';
import { Profiles } from './plan/profiles.js';
import { Registry } from './plan/registry.js';
import { Forks } from './run/forks.js';
import { closing, Runs } from './run/runs.js';

export interface Services {
  config: Config;
  workspace: Workspace;
  redact: Redactor;
  log: Logger;
  commits: Commits;
  /** The names of the working tools and the user's own. */
  toolNames: readonly string[];
  /** Why providers are holding work up just now. */
  holdups(): string[];
  /** Ends the processes that providers and tools use, and the store's thread. */
  release(): Promise<void>;
}

/** Makes the parts of a runtime, and takes them down again. */
export class Supervisor extends Keeper {
  readonly owners: Owners = new Owners(this);
  readonly runs: Runs = new Runs(this);
  override readonly forks: Forks = new Forks(this);
  private opened: Store | undefined;
  private closed: Promise<void> | undefined;

  constructor(private readonly services: Services) {
    const { config, workspace, redact, log, toolNames } = services;
    const events = new Events(log);
    const registry = new Registry(events);
    const profiles = new Profiles(config, registry, toolNames, fromEnvironment(), redact);
    const planner = new Planner(config, registry, workspace, profiles, redact);
    super(
      { ...services, registry, profiles, planner, slots: new Slots(config.concurrency), gates: new RateGates() },
      events,
    );
  }

  /** Opened on first use, so that checking tasks leaves nothing on disk. */
  get store(): Store {
    if (!this.opened) this.draining.throwIfAborted();
    const { state: folder, stateIsNamed: named } = this.config;
    this.opened ??= new Store(this.services.commits, {
      folder,
      named,
      onFailure: (error) => this.halt('suspend', error),
    });
    return this.opened;
  }

  holdups(): string[] {
    return [...this.gates.holdups(), ...this.services.holdups()];
  }

  async idle(): Promise<void> {
    do {
      await this.settled();
      await this.opened?.flushed();
    } while (this.active.size > 0);
  }

  close(unfinished: 'abort' | 'suspend'): Promise<void> {
    this.closed ??= (async () => {
      this.halt(unfinished, closing());
      await this.idle();
      await this.services.release();
      this.opened?.read.close();
      // Last, since another process may take our runs over as soon as it is gone.
      await this.owners.server.close();
    })();
    return this.closed;
  }
}
