import { onAbort, unlessAborted } from '../../contract/abort.js';
import { deferred } from '../../contract/deferred.js';
import { messageOf } from '../../contract/errors.js';
import type { TurnOutcome } from '../../contract/provider.js';
import { type Artifact, STOP_REASONS, type StopCause, type SubagentResult } from '../../contract/result.js';
import { within } from '../../contract/within.js';
import { aborted, outOfAllowance, timedOut } from '../../scheduler/causes.js';
import { Deadline } from '../../scheduler/deadline.js';
import { Seat } from '../../scheduler/slots.js';
import { announceEnd, announceStart } from '../child/announcer.js';
import type { Child } from '../child/child.js';
import { deliver, isWoken, keepBack, nextMessage, notifyParent, wakeIfIdle } from '../child/inbox.js';
import { resultOf, suspendedResult } from '../child/results.js';
import { isOpen } from '../child/status.js';
import { stop, stopped } from '../tree/lifecycle.js';
import { Acceptance } from './acceptance.js';
import { mayFallBack } from './fallback.js';
import { ChildTurn } from './provider-turn.js';

/** How long a stopped provider has to report its last text and usage. A result never waits longer than this. */
const GRACE_MS = 850;

const isFailure = (outcome: TurnOutcome | undefined): outcome is Extract<TurnOutcome, StopCause> =>
  (outcome?.stopReason ?? 'completed') !== 'completed';

/** Carries one open turn to its result, or to a suspension. This is the one path for every provider. */
export class Activation {
  readonly signal: AbortSignal;
  readonly acceptance: Acceptance;
  private readonly controller = new AbortController();
  private readonly ending = deferred();
  readonly done = this.ending.promise;
  private readonly deadline: Deadline;
  private seat: Seat | undefined;
  private turn: ChildTurn | undefined;
  private phase: 'queued' | 'working' | 'ending' = 'queued';
  private waits = 0;

  constructor(readonly child: Child) {
    this.signal = this.controller.signal;
    this.deadline = new Deadline(child.descriptor.budget.timeout, child.life, (limit) => this.fail(timedOut(limit)));
    this.acceptance = new Acceptance({
      typed: child.typed,
      signal: this.signal,
      life: () => child.life,
      isWorking: () => this.phase === 'working',
      takesInput: () => child.provider.prepareContinuable !== undefined,
      record: (event) => child.record(event),
      fail: (cause) => this.fail(cause),
    });
  }

  /** The text of the step in flight. */
  get streamed(): string {
    return this.turn?.meter.shown ?? '';
  }

  /** Without a `stop` in the log, this suspends the child. */
  abort(): void {
    this.controller.abort();
  }

  fail(cause: StopCause): void {
    if (!this.signal.aborted) stop(this.child, 'failure', cause);
  }

  async run(): Promise<void> {
    const { child } = this;
    child.tree.hold();
    child.supervisor.active.add(this);
    const kill = (): void => stop(child, 'kill', aborted('Its caller aborted it.'));
    const signals = [child.signal, child.run.signal].map((signal) => onAbort(signal, kill));
    if (child.life.stop) this.abort();
    await this.work().catch((error) => this.fail({ stopReason: 'error', diagnostic: messageOf(error) }));
    for (const forget of signals) forget();
    await this.end();
    child.supervisor.active.delete(this);
    child.tree.release();
    this.ending.resolve();
  }

  async wait<T>(work: Promise<T>, slot: 'keeps its slot' | 'gives up its slot'): Promise<T> {
    if (this.waits++ === 0) this.enter('waiting');
    if (slot === 'gives up its slot') this.seat?.yield();
    try {
      return await work;
    } finally {
      if (this.waits === 1) await this.seat?.take();
      if (--this.waits === 0) this.enter('running');
      else this.seat?.yield();
    }
  }

  /** The first `running` is when the turn leaves the queue, and its clock starts. */
  enter(state: 'running' | 'waiting', where?: string): void {
    const { child, phase } = this;
    if (this.signal.aborted || phase === 'ending' || (phase === 'queued' && state === 'waiting')) return;
    this.phase = 'working';
    if (state === 'running') this.deadline.work();
    else this.deadline.wait();
    child.record({ type: 'state', state, where });
    child.progress({ type: 'state', state });
    if (phase === 'queued') announceStart(child);
  }

  private async work(): Promise<void> {
    const { child, signal } = this;
    let resumed = child.life.started;
    if (child.life.state === 'suspended') child.record({ type: 'state', state: 'queued' });
    const joining = child.supervisor.forks?.join(child);
    if (joining) await joining;
    keepBack(child);
    await this.sit();
    if (!signal.aborted && this.hasWorktree) {
      child.cwd = await child.supervisor.workspace.enterWorktree(child.id, child.descriptor.cwd);
    }
    for (; !signal.aborted; resumed = false) {
      if (!child.life.answered && !(await this.answer(resumed))) continue;
      if (!(await this.outlastChildren())) return;
    }
  }

  private async sit(): Promise<void> {
    const { child, signal } = this;
    if (signal.aborted) return;
    this.seat?.leave();
    this.seat = new Seat(child.supervisor.slots, child.provider, child.descriptor.delegationDepth, signal);
    await this.seat.take();
    // A turn that is to be lent is still queued until its borrower begins it.
    if (!child.isRemote) this.enter('running');
  }

  /** Runs the provider once, and says whether that left the turn with its answer. */
  private async answer(resumed: boolean): Promise<boolean> {
    const { child, signal } = this;
    await child.stored;
    const spent = resumed ? undefined : child.account.spentOut;
    if (spent) this.fail(outOfAllowance(spent, child.id));
    if (signal.aborted) return false;

    const turn = new ChildTurn(this, resumed);
    this.turn = turn;
    const outcome = await this.outcomeOf(turn);
    const failure = isFailure(outcome) ? outcome : undefined;
    const fallsBack = !signal.aborted && failure?.unavailable && mayFallBack(child.life);
    if (failure && !fallsBack) this.fail({ stopReason: failure.stopReason, diagnostic: failure.diagnostic });
    const answer = signal.aborted || isFailure(outcome) ? undefined : outcome;
    if (answer?.output) turn.meter.conclude(answer.output);
    turn.close();

    if (fallsBack) {
      const { stopReason, diagnostic } = failure;
      child.record({ type: 'fallback', failed: { provider: child.ref.provider, stopReason, diagnostic } });
      await this.sit();
      return false;
    }
    return !signal.aborted && this.acceptance.judgeAnswer(answer?.structured);
  }

  private async outcomeOf(turn: ChildTurn): Promise<TurnOutcome | undefined> {
    const { provider } = this.child;
    const started = (async (): Promise<TurnOutcome | undefined> => {
      try {
        const outcome = await provider.start(turn);
        if (typeof (outcome ?? {}) !== 'object') throw new Error('its start must give { output }, or nothing');
        if (outcome?.stopReason === undefined || STOP_REASONS.includes(outcome.stopReason)) return outcome;
        throw new Error(`it gave the unknown stop reason ${JSON.stringify(outcome.stopReason)}`);
      } catch (error) {
        return { stopReason: 'error', diagnostic: `The provider "${provider.name}" failed: ${messageOf(error)}` };
      }
    })();
    const outcome = await unlessAborted(started, this.signal);
    if (!this.signal.aborted) return outcome;
    await within(GRACE_MS, started);
    return undefined;
  }

  /** A parent does not end while it owns a running child. Says whether it was woken with something to answer. */
  private async outlastChildren(): Promise<boolean> {
    const { child, signal } = this;
    const listens = child.life.structured === undefined;
    const hasNews = (): boolean => listens && child.life.inbox.some((mail) => mail.kind !== 'message' && mail.wakes);
    if (child.openBelow === 0) return hasNews() && deliver(child) !== undefined;

    if (!child.life.answered) child.record({ type: 'answered' });
    await this.wait(
      child.until(() => child.openBelow === 0 || (listens && isWoken(child)), signal),
      'gives up its slot',
    );
    if (!signal.aborted && listens && isWoken(child)) deliver(child, nextMessage(child.life));
    return true;
  }

  private get hasWorktree(): boolean {
    return this.child.descriptor.isolation !== undefined && !this.child.isRemote;
  }

  private async end(): Promise<void> {
    const { child } = this;
    const hasStarted = this.phase !== 'queued';
    const isSuspended = this.signal.aborted && !child.life.stop;
    let cause = child.life.stop?.cause;
    let artifacts: Artifact[] = [];
    this.phase = 'ending';
    this.deadline.stop();
    if (cause && child.openBelow > 0) await stopped(child.descendants());
    if (this.hasWorktree && child.life.started && !isSuspended && child.openBelow === 0) {
      try {
        artifacts = await child.supervisor.workspace.leaveWorktree(
          child.id,
          child.descriptor.cwd,
          child.life.artifacts,
        );
      } catch (error) {
        cause ??= {
          stopReason: 'error',
          diagnostic: `Its edits stay in ${child.cwd}, uncommitted: ${messageOf(error)}`,
        };
      }
    }

    child.activation = child.signal = undefined;
    keepBack(child);
    if (isSuspended) {
      child.record({ type: 'state', state: 'suspended' });
      if (hasStarted) announceEnd(child, suspendedResult(child));
    } else {
      this.settle(resultOf(child, cause, artifacts), hasStarted);
    }
    this.seat?.leave();
  }

  private settle(draft: SubagentResult, hasStarted: boolean): void {
    const { child } = this;
    child.record({ type: 'result', result: draft });
    const result = child.life.results.at(-1) as SubagentResult;
    if (this.acceptance.parsed !== undefined) result.structured = this.acceptance.parsed;
    if (!hasStarted) announceStart(child);
    announceEnd(child, result);
    // All in one tick: nobody sees the child idle with mail waiting, or settled with its parent not told.
    notifyParent(child);
    wakeIfIdle(child);
    for (const above of child.ancestors()) wakeIfIdle(above);
  }
}

/** Carries out a child's open turn, unless that is being done. A remote one comes here only to be given its result. */
export function activate(child: Child): void {
  const { life, supervisor } = child;
  if (child.activation || child.loan || !isOpen(life)) return;
  if (!life.stop && (supervisor.draining.aborted || life.descriptor.remote)) return;
  child.activation = new Activation(child);
  void child.activation.run();
}
