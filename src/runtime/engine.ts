import type { Config } from '../config/schema.js';
import type { BackendGates } from '../scheduler/backend-gate.js';
import type { Slots } from '../scheduler/slots.js';
import type { Logger } from '../util/logger.js';
import type { Workspace } from '../workspace/workspace.js';
import { chooseBest } from './best-of/choose.js';
import { Checking } from './checks/checking.js';
import type { CheckTrials } from './checks/trials.js';
import { Announcer } from './child/announcer.js';
import type { Child, ChildParts } from './child/child.js';
import type { DelegationParts } from './delegation/delegator.js';
import type { Planner } from './plan/planner.js';
import type { Profiles } from './plan/profiles.js';
import type { Registry } from './plan/registry.js';
import type { ReduceParts } from './reduce/reduce.js';
import { runsHere, SubtreeMirror } from './remote/mirror.js';
import type { NamedRuns } from './reuse/reuse.js';
import type { SourceParts } from './reuse/sources.js';
import { Children } from './tree/children.js';
import { Lifecycle, type RunTurn } from './tree/lifecycle.js';
import { Mailer, type WakePolicy } from './tree/mailer.js';
import { type TreeSource, Trees } from './tree/trees.js';
import type { RequestStore } from './turn/batched-step.js';
import type { QuestionStore } from './turn/consult.js';
import { ProviderTurn, type ProviderTurnParts } from './turn/provider-turn.js';
import { runTurn, type TurnParts } from './turn/run-turn.js';

/** What all the children in one process share, whichever runtime owns them. */
export interface SharedParts extends Omit<ChildParts, 'store'> {
  config: Config;
  workspace: Workspace;
  registry: Registry;
  profiles: Profiles;
  planner: Planner;
  trials: CheckTrials;
  slots: Slots;
  gates: BackendGates;
  log: Logger;
  wakePolicy: WakePolicy;
  holdups(): string[];
  runInThread: SourceParts['runInThread'];
  /** Ends the processes that providers and tools use. */
  release(): Promise<void>;
}

/** What differs between a runtime's own children, a subtree that it runs as a cluster worker, and a dry run. */
interface OwnParts
  extends Pick<ChildParts, 'store' | 'events' | 'watch'>,
    Pick<TurnParts, 'joinCaps' | 'worktrees'>,
    Pick<ReduceParts, 'storedTasks'>,
    Pick<DelegationParts, 'merge'> {
  source: TreeSource;
  named?: NamedRuns;
  /** Only a run's owner has children that wait for a person or a batch. */
  waiting?: { questions: QuestionStore; requests: RequestStore; onAwaiting(child: Child): void };
  /** For a dry run. */
  inPlaceOfTurn?: RunTurn;
}

/** Connects the parts that run children. A supervisor does this once, and a cluster worker once for each subtree. */
export function createEngine(
  { config, workspace, registry, profiles, planner, trials, slots, gates, redact, clock, log, wakePolicy }: SharedParts,
  { store, events, watch, source, worktrees, joinCaps, merge, named, storedTasks, waiting, inPlaceOfTurn }: OwnParts,
): DelegationParts {
  const trees = new Trees({ store, events, watch, redact, clock }, source);
  const lifecycle = new Lifecycle(
    inPlaceOfTurn ?? ((child, signal) => runTurn(child, signal, turnParts)),
    runsHere,
    clock,
    waiting?.onAwaiting,
  );
  const children = new Children(trees, lifecycle.draining);
  const mailer = new Mailer(lifecycle, registry, wakePolicy);
  const announcer = new Announcer(events, log);
  const announceLog = (child: Child, text: string): void => announcer.logged(child, redact(text));
  const delegation = { trees, children, lifecycle, mailer, planner, store, clock, merge, rules: workspace.rules };
  const mirrorParts = { trees, lifecycle, mailer, announcer, store, logs: source.logs, cwd: config.cwd };
  const providerParts: ProviderTurnParts = {
    meter: { clock, redact, log },
    delegation,
    logs: source.logs,
    openRemote: (activation, where, send) => new SubtreeMirror(mirrorParts, activation, where, send),
    async openAgents(workflow, turn) {
      const { Agents } = await import('./workflow/agents.js');
      const reuse = named?.forAgentsOf(workflow);
      return new Agents(workflow, turn, { ...delegation, config, profiles, registry, reuse, announceLog });
    },
    waiting: { questions: waiting?.questions, requests: waiting?.requests, lifecycle, announcer, redact, clock },
    isUnderOuterCap: profiles.outer?.cap !== undefined,
  };
  const turnParts: TurnParts = {
    trees,
    lifecycle,
    announcer,
    slots,
    gates,
    clock,
    worktrees,
    joinCaps,
    log,
    checking: new Checking({ ...providerParts, workspace, trees, lifecycle, trials, redact, announceLog }),
    chooseBest: (activation, acceptance) => chooseBest(activation, acceptance, { ...delegation, workspace }),
    async reduce(activation) {
      const { reduceAnswers } = await import('./reduce/reduce.js');
      await reduceAnswers(activation, { ...delegation, storedTasks, reuse: named?.forAgentsOf(activation.child) });
    },
    providerOf: (child) => registry.providerOf(child) ?? registry.get(child.ref.provider),
    openTurn: (activation, acceptance, resumed) => new ProviderTurn(activation, acceptance, resumed, providerParts),
    mailer,
  };
  return delegation;
}
