import type { Logger } from '../contract/logger.js';
import type { RateGates } from '../scheduler/rate-gate.js';
import type { Slots } from '../scheduler/slots.js';
import { Announcer } from './child/announcer.js';
import type { ChildParts } from './child/child.js';
import type { DelegationParts } from './delegation/delegator.js';
import type { Planner } from './plan/planner.js';
import type { Registry } from './plan/registry.js';
import { runsHere, SubtreeMirror } from './remote/mirror.js';
import { Lifecycle } from './tree/lifecycle.js';
import { Mailer, type WakePolicy } from './tree/mailer.js';
import { type TreeSource, Trees } from './tree/trees.js';
import { TurnEnder } from './turn/ending.js';
import { ProviderTurn, type ProviderTurnParts } from './turn/provider-turn.js';
import { runTurn, type TurnParts } from './turn/run-turn.js';
import type { Worktrees } from './turn/worktrees.js';

/** What all the children in one process share, whichever runtime owns them. */
export interface SharedParts extends Pick<ChildParts, 'redact' | 'clock'> {
  registry: Registry;
  planner: Planner;
  slots: Slots;
  gates: RateGates;
  log: Logger;
  cwd: string;
  wakePolicy: WakePolicy;
  isUnderOuterCap: boolean;
}

/** What differs between a runtime's own children and a subtree that it runs as a cluster worker. */
export interface OwnParts extends Pick<ChildParts, 'store' | 'events'>, Pick<TurnParts, 'joinCaps'> {
  source: TreeSource;
  worktrees: Worktrees;
}

/** An engine's owner starts, stops and messages children with the same parts that a delegating child uses. */
export type Engine = DelegationParts;

/** Connects the parts that run children. A supervisor does this once, and a cluster worker once for each subtree. */
export function createEngine(
  { registry, planner, slots, gates, redact, clock, log, cwd, wakePolicy, isUnderOuterCap }: SharedParts,
  { store, events, source, worktrees, joinCaps }: OwnParts,
): Engine {
  const trees = new Trees({ store, events, redact, clock }, source);
  const lifecycle = new Lifecycle((child, signal) => runTurn(child, signal, turnParts), runsHere);
  const mailer = new Mailer(lifecycle, registry, wakePolicy);
  const announcer = new Announcer(events, log);
  const delegation = { trees, lifecycle, mailer, planner, store, clock };
  const mirrorParts = { trees, lifecycle, mailer, announcer, store, logs: source.logs, cwd };
  const providerParts: ProviderTurnParts = {
    meter: { gates, clock, redact, log },
    delegation,
    logs: source.logs,
    openRemote: (activation, where, send) => new SubtreeMirror(mirrorParts, activation, where, send),
    isUnderOuterCap,
  };
  const turnParts: TurnParts = {
    lifecycle,
    announcer,
    slots,
    clock,
    worktrees,
    joinCaps,
    log,
    providerOf: (child) => registry.providerOf(child) ?? registry.get(child.ref.provider),
    openTurn: (activation, acceptance, resumed) => new ProviderTurn(activation, acceptance, resumed, providerParts),
    ender: new TurnEnder(worktrees, announcer, mailer, log),
  };
  return delegation;
}
