import { SubagentError } from '../../contract/errors.js';
import type { StopKind } from '../../contract/log.js';
import type { LongWait } from '../../contract/question.js';
import type { StopCause } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import type { Clock } from '../../util/clock.js';
import type { Child, Runner } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import { isOpen } from '../child/status.js';
import { toolsFinished } from './tools-finished.js';

/** Takes a child's open turn to its result. If `signal` aborts with no `stop` in the log, it suspends the child. */
export type RunTurn = (child: Child, signal: AbortSignal) => Promise<void>;

export const closing = (): SubagentError => new SubagentError('DRAINING', 'The runtime is closed, or closing.');

/** Decides when a child's turn runs, and stops it. How it runs is up to `runTurn`. */
export class Lifecycle {
  private readonly drain = new AbortController();
  /** Aborts when the runtime starts to close or suspend, or its store fails. Nothing starts after that. */
  readonly draining: AbortSignal = this.drain.signal;
  private readonly active = new Map<AbortController, { child: Child; done: Promise<void> }>();
  private readonly parked = new WeakSet<Runner>();

  constructor(
    private readonly runTurn: RunTurn,
    readonly runsHere: (child: Child) => boolean,
    private readonly clock: Clock,
    /** Is told of a child whose turn would be running, if it did not wait for a person or a batch. */
    private readonly onAwaiting?: (child: Child) => void,
  ) {}

  get isIdle(): boolean {
    return this.active.size === 0;
  }

  /** Runs a child's open turn, unless someone is running it. A stopped turn is always run, to give it its result. */
  activate(child: Child): void {
    if (child.runner || !isOpen(child.status)) return;
    if (!child.status.stop && (this.draining.aborted || child.run.paused.aborted || !this.runsHere(child))) return;
    if (child.status.waitsFor) this.onAwaiting?.(child);
    else this.run(child);
  }

  private run(child: Child): void {
    const controller = new AbortController();
    child.runner = controller;
    if (child.status.stop) controller.abort();
    child.tree.hold();
    const endWork = child.run.beginWork();
    const done = this.runTurn(child, controller.signal).then(() => {
      this.active.delete(controller);
      // Its wait may be over already.
      if (this.parked.delete(controller)) this.activate(child);
      endWork();
      child.tree.release();
    });
    this.active.set(controller, { child, done });
  }

  /** Suspends a turn until its wait is over, so that it holds no slot, no thread and no memory. */
  park(child: Child, wait: LongWait): void {
    const { runner } = child;
    child.record({ type: 'awaits', wait });
    if (runner) this.parked.add(runner);
    runner?.abort();
  }

  /** For a turn that goes on running meanwhile. Should it be suspended, it stays so until the wait is over. */
  awaitInPlace(child: Child, wait: LongWait): void {
    child.record({ type: 'awaits', wait });
    this.onAwaiting?.(child);
  }

  /** Activates every open turn in a child's subtree, deepest first. In a killed run, it kills them instead. */
  activateSubtree(child: Child): void {
    if (child.run.record.status === 'killed') this.kill(child, 'Its run was killed.');
    // A turn that begins at its top activates each child when it finds that it still needs it.
    const findsItsOwn = isOpen(child.status) && !child.kind.callsModel && !child.status.stop;
    if (!findsItsOwn) for (const below of child.children.toReversed()) this.activateSubtree(below);
    this.activate(child);
  }

  /** Stops a child's turn, or with `kill` the child itself. Its descendants are stopped first, and end first. */
  stop(child: Child, asked: StopKind, cause: StopCause): void {
    const { status } = child;
    const kind = asked === 'interrupt' && status.descriptor.mode !== 'continuable' ? 'kill' : asked;
    if (asked === 'interrupt' && !isOpen(status)) return;
    const applies = isOpen(status)
      ? status.stop?.kind !== kind && status.stop?.kind !== 'kill'
      : status.state === 'idle' && kind === 'kill';
    if (applies) child.record({ type: 'stop', kind, cause });

    const inherited =
      cause.stopReason === 'aborted' ? cause : aborted(`Its ancestor ${child.id} stopped with ${cause.stopReason}.`);
    for (const below of child.children) {
      if (kind !== 'interrupt' || below.descriptor.mode === 'foreground') this.stop(below, kind, inherited);
    }
    if (kind !== 'interrupt') for (const fork of child.forks) this.stop(fork, kind, inherited);
    this.activate(child);
    child.runner?.abort();
  }

  kill(child: Child, diagnostic: string): void {
    this.stop(child, 'kill', aborted(diagnostic));
  }

  /** Starts nothing more, and aborts or suspends every turn that is running. */
  halt(unfinished: 'abort' | 'suspend' | 'suspend at once', reason: Error): void {
    this.drain.abort(reason);
    for (const [controller, { child }] of [...this.active]) {
      if (unfinished === 'suspend') this.suspend(child, controller);
      else if (unfinished === 'suspend at once') controller.abort();
      else if (!controller.signal.aborted) this.stop(child, 'failure', aborted('The runtime was closed.'));
    }
  }

  /** Suspends the turns of one run, which has been paused, and resolves once they have stopped. */
  async suspendRun(run: RunState): Promise<void> {
    const turns = [...this.active].filter(([, { child }]) => child.run === run);
    for (const [controller, { child }] of turns) this.suspend(child, controller);
    await Promise.all(turns.map(([, { done }]) => done));
  }

  async idle(): Promise<void> {
    while (!this.isIdle) await Promise.all([...this.active.values()].map(({ done }) => done));
  }

  private suspend(child: Child, controller: AbortController): void {
    const finished = toolsFinished(child, this.clock);
    if (finished) void finished.then(() => controller.abort());
    else controller.abort();
  }
}

export async function stopped(children: Child[]): Promise<void> {
  await Promise.all(children.map((child) => child.status.stop && child.until(() => !child.status.stop)));
}
