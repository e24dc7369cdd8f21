import type { Config } from '../config/schema.js';
import type { Clock } from '../contract/clock.js';
import type { Logger } from '../contract/logger.js';
import type { Redactor } from '../contract/text.js';
import { fromEnvironment } from '../process/outer.js';
import { RateGates } from '../scheduler/rate-gate.js';
import { Slots } from '../scheduler/slots.js';
import { spentByForks } from '../store/spending.js';
import { Store } from '../store/store.js';
import type { Workspace } from '../workspace/workspace.js';
import { Commands } from './control/commands.js';
import { Dispatcher } from './control/dispatcher.js';
import { ControlServer } from './control/socket.js';
import { createEngine, type Engine, type SharedParts } from './engine.js';
import { Events } from './events.js';
import { Planner } from './plan/planner.js';
import { Profiles } from './plan/profiles.js';
import { Registry } from './plan/registry.js';
import { worksHere } from './remote/mirror.js';
import { Backlog } from './run/backlog.js';
import { Forks } from './run/forks.js';
import { Ownership } from './run/ownership.js';
import { Runs } from './run/runs.js';
import { TaskStarter } from './run/starter.js';
import { closing } from './tree/lifecycle.js';
import type { WakePolicy } from './tree/mailer.js';
import { branchWorktrees } from './turn/worktrees.js';

export interface Services {
  config: Config;
  workspace: Workspace;
  redact: Redactor;
  log: Logger;
  clock: Clock;
  wakePolicy: WakePolicy;
  toolNames: readonly string[];
  /** Why providers are holding work up just now. */
  holdups(): string[];
  /** Ends the processes that providers and tools use. */
  release(): Promise<void>;
}

/** Makes the parts of a runtime, hands each what it uses, and closes them again. No part refers back to this. */
export class Supervisor {
  readonly events: Events;
  readonly profiles: Profiles;
  readonly shared: SharedParts;
  readonly store: Store;
  readonly engine: Engine;
  readonly ownership: Ownership;
  readonly runs: Runs;
  readonly starter: TaskStarter;
  readonly dispatcher: Dispatcher;
  private readonly server: ControlServer;
  private closed: Promise<void> | undefined;

  constructor(readonly services: Services) {
    const { config, workspace, redact, log, clock, wakePolicy } = services;
    const { cwd, state: folder } = config;
    const events = new Events(log);
    const registry = new Registry(events);
    const profiles = new Profiles(config, registry, services.toolNames, fromEnvironment(), redact);
    const planner = new Planner(config, registry, workspace, profiles, redact);
    const slots = new Slots(config.concurrency);
    const gates = new RateGates(clock, log);
    const isUnderOuterCap = profiles.outer?.cap !== undefined;
    const shared = { registry, planner, slots, gates, redact, clock, log, cwd, wakePolicy, isUnderOuterCap };

    const store: Store = new Store({
      folder,
      named: config.stateIsNamed,
      beforeOpening: () => draining.throwIfAborted(),
      onFailure(error) {
        log('error', 'The store has failed, so all children are suspended', { cause: error.message });
        lifecycle.halt('suspend', error);
      },
    });
    const engine = createEngine(shared, {
      store,
      events,
      source: { logs: () => store.read, run: (id) => runs.get(id), spentByForks: (id) => spentByForks(store.read, id) },
      worktrees: branchWorktrees(workspace, (child) => worksHere(child, registry)),
      joinCaps: (child) => forks.joinCaps(child),
    });
    const { trees, lifecycle, mailer } = engine;
    const { draining } = lifecycle;

    const server = new ControlServer(
      () => store.read.folder,
      (command) => this.dispatcher.serve(command),
    );
    const ownership = new Ownership(store, () => server.address(), draining, log);
    const runs: Runs = new Runs(store, ownership, config.runBudget, clock);
    const forks: Forks = new Forks(trees, runs, ownership, store);
    const backlog = new Backlog({ store, trees, runs, lifecycle, slots, registry, log });
    this.starter = new TaskStarter({ store, trees, runs, forks, lifecycle, planner, cwd });
    this.dispatcher = new Dispatcher(
      ownership,
      new Commands({ store, trees, runs, lifecycle, mailer, backlog }),
      draining,
    );
    this.events = events;
    this.profiles = profiles;
    this.shared = shared;
    this.store = store;
    this.engine = engine;
    this.ownership = ownership;
    this.runs = runs;
    this.server = server;
  }

  async idle(): Promise<void> {
    const { trees, lifecycle } = this.engine;
    do {
      await trees.loading;
      await lifecycle.idle();
      await this.store.flushed();
    } while (!lifecycle.isIdle);
  }

  close(unfinished: 'abort' | 'suspend'): Promise<void> {
    this.closed ??= (async () => {
      this.engine.lifecycle.halt(unfinished, closing());
      await this.idle();
      await this.services.release();
      await this.store.close();
      // Last, since another process may take our runs over as soon as it is gone.
      await this.server.close();
    })();
    return this.closed;
  }
}
