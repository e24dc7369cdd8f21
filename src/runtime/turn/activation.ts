import type { Login } from '../../contract/backend.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { StopCause } from '../../contract/result.js';
import { type Amount, subtractUsage } from '../../contract/usage.js';
import { BackendCaller } from '../../scheduler/backend-caller.js';
import { type BackendGates, backendOf } from '../../scheduler/backend-gate.js';
import type { Place } from '../../scheduler/begun-tasks.js';
import { timedOut } from '../../scheduler/causes.js';
import { Deadline } from '../../scheduler/deadline.js';
import { amountOf } from '../../scheduler/ledger.js';
import { worstCase } from '../../scheduler/shares.js';
import { Slot, type Slots } from '../../scheduler/slots.js';
import type { Clock } from '../../util/clock.js';
import type { Announcer } from '../child/announcer.js';
import type { Child } from '../child/child.js';
import type { Lifecycle } from '../tree/lifecycle.js';

export interface ActivationParts {
  lifecycle: Lifecycle;
  announcer: Announcer;
  slots: Slots;
  gates: BackendGates;
  clock: Clock;
}

/** A turn that is being run here: whether it is queued, running or waiting, with the slot and the deadline to match. */
export class Activation {
  hasStarted = false;
  private isEnding = false;
  private readonly deadline: Deadline;
  private slot: Slot | undefined;
  private caller: BackendCaller | undefined;
  private waits = 0;
  private place: Place | undefined;

  constructor(
    readonly child: Child,
    readonly signal: AbortSignal,
    private readonly parts: ActivationParts,
  ) {
    const { timeout } = child.descriptor.budget;
    this.deadline = new Deadline(parts.clock, timeout, child.status, (limit) => this.fail(timedOut(limit)));
  }

  get isWorking(): boolean {
    return this.hasStarted && !this.isEnding;
  }

  readonly fail = (cause: StopCause): void => {
    if (!this.signal.aborted) this.parts.lifecycle.stop(this.child, 'failure', cause);
  };

  /** Waits for a slot of this provider, for the tasks that began earlier under the run's cap, and for the backend. */
  async leaveQueue(provider: SubagentProvider): Promise<void> {
    await this.takeSlot(provider);
    const { status, plan } = this.child;
    const earlierTasks = this.waitForEarlierTasks(worstCase(status.contextTokens, 0, plan.price));
    if (earlierTasks) {
      this.releaseSlot();
      await (this.hasStarted ? this.waitUntimed(earlierTasks, 'keeps its slot') : earlierTasks);
      await this.takeSlot(provider);
    }
    await this.joinBackend(provider);
    // Such a provider has a queue of its own, and says when the turn leaves that.
    if (!provider.remote) this.enter('running');
  }

  /** Queues for a slot of this provider, in place of any that it has. */
  private takeSlot(provider: SubagentProvider): Promise<void> {
    this.releaseSlot();
    const { child } = this;
    this.slot = new Slot(this.parts.slots, child.run, provider, queueDepth(child), this.signal);
    return this.slot.take();
  }

  /** The backend of the provider that the turn is on. */
  get backend(): BackendCaller {
    if (!this.caller) throw new Error('The turn has not left the queue.');
    return this.caller;
  }

  /** Waits, with no slot, until this provider's backend may be called or is given up on. A new task stays `queued`. */
  private async joinBackend(provider: SubagentProvider): Promise<void> {
    const { child, signal } = this;
    const gate = this.parts.gates.for(backendOf(provider, child.plan));
    if (child.run.record.servedBy?.includes(gate.backend)) gate.assumeReachable();
    this.caller = new BackendCaller(gate, signal, {
      isNewTask: () => !this.hasStarted && child.isTask,
      wait: (work) =>
        this.hasStarted || !this.slot ? this.wait(work, 'gives up its slot') : this.slot.standAside(work),
    });
    await this.caller.enter();
  }

  announceLogin(login: Login): void {
    this.parts.announcer.login(this.child, login);
  }

  releaseSlot(): void {
    this.caller?.drop();
    this.slot?.release();
    this.slot = undefined;
  }

  /** The first `running` is when the turn leaves the queue, and its time starts to count. */
  enter(state: 'running' | 'waiting', where?: string): void {
    const { child, hasStarted } = this;
    if (this.signal.aborted || this.isEnding || (!hasStarted && state === 'waiting')) return;
    this.hasStarted = true;
    if (state === 'running') this.deadline.work();
    else this.deadline.wait();
    child.record({ type: 'state', state, where });
    child.progress({ type: 'state', state });
    if (!hasStarted) this.parts.announcer.start(child);
  }

  /** The turn is `waiting` until `work` is done, and any other that it waits for. */
  private async wait<T>(work: Promise<T>, slot: 'keeps its slot' | 'gives up its slot'): Promise<T> {
    this.caller?.drop();
    if (this.waits++ === 0) this.enter('waiting');
    if (slot === 'gives up its slot') this.slot?.yield();
    try {
      return await work;
    } finally {
      if (this.waits === 1) await this.slot?.take();
      if (--this.waits === 0) this.enter('running');
      else this.slot?.yield();
    }
  }

  /** Gives nothing if the child may spend `next` now. A top-level task may have to wait for those that began before it. */
  waitForEarlierTasks(next: Amount): Promise<void> | undefined {
    const { child } = this;
    if (!child.isTask) return undefined;
    this.place ??= child.run.begun.join(() => amountOf(subtractUsage(child.treeUsage, child.status.reportedUsage)));
    return this.place.waitToSpend(next, this.signal);
  }

  /** The turn is `queued` again until a cap has room for it, or a person answers. Its time stands still meanwhile. */
  async waitUntimed<T>(work: Promise<T>, slot: 'keeps its slot' | 'gives up its slot'): Promise<T> {
    const waited = this.wait(work, slot);
    this.stopClock();
    return waited;
  }

  /** As `wait`. A timeout that someone set counts this time, except while a descendant waits for a person or a batch. */
  async waitForChildren<T>(work: Promise<T>): Promise<T> {
    const { child } = this;
    const waited = this.wait(work, 'gives up its slot');
    if (child.descriptor.budget.timeout === undefined) return waited;
    const over = new AbortController();
    const end = (): void => over.abort();
    work.then(end, end);
    for (let isStopped = false; !over.signal.aborted; isStopped = !isStopped) {
      await child.until(() => child.awaitingBelow > 0 !== isStopped, over.signal);
      if (over.signal.aborted) break;
      if (!isStopped) this.stopClock();
      else this.enter('waiting');
    }
    return waited;
  }

  private stopClock(): void {
    if (this.child.status.state !== 'waiting' || this.signal.aborted) return;
    this.deadline.stop();
    this.child.record({ type: 'state', state: 'queued' });
  }

  /** From here on its state does not change, and it cannot time out. */
  beginEnding(): void {
    this.isEnding = this.child.isEnding = true;
    this.caller?.drop();
    this.deadline.stop();
    this.place?.leave(this.signal.aborted ? this.child.status.stop?.cause.stopReason : 'completed');
  }
}

/** A candidate is as deep as its task for `maxDepth`, but must go before the tasks that have not begun. */
const queueDepth = ({ parent, descriptor }: Child): number =>
  Math.max(descriptor.delegationDepth, parent ? queueDepth(parent) + 1 : 0);
