import { relative } from 'node:path';
import { onAbort } from '../../contract/abort.js';
import type { Descriptor } from '../../contract/child.js';
import { deferred } from '../../contract/deferred.js';
import type { Progress } from '../../contract/events.js';
import type { ChildEvent, LoggedEvent } from '../../contract/log.js';
import { textBlocks } from '../../contract/message.js';
import type { TurnOutcome } from '../../contract/provider.js';
import type { Loan, ToBorrower, ToLender } from '../../contract/remote.js';
import type { SubagentResult } from '../../contract/result.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { Leases } from '../../scheduler/leases.js';
import { announceEnd, announceStart } from '../child/announcer.js';
import type { Child } from '../child/child.js';
import { hasMail, post } from '../child/inbox.js';
import { suspendedResult } from '../child/results.js';
import { inheritedLength, isOpen, withArtifacts } from '../child/status.js';
import { stop } from '../tree/lifecycle.js';
import type { Activation } from '../turn/activation.js';
import { PARENT, withNamesOnly } from './wire.js';

/** Mirrors a subtree that runs elsewhere. While it is lent, only stops and mail are written here, and are passed on. */
export class SubtreeLoan implements Loan {
  private readonly ending = deferred<TurnOutcome | undefined>();
  readonly outcome = this.ending.promise;
  private readonly root: Child;
  private readonly members = new Map<string, Child>();
  private readonly leases: Leases;
  /** The text of each step in flight. */
  private readonly texts = new Map<Child, string>();
  /** Descendants whose start was announced, and whose end was not. */
  private readonly started = new Set<Child>();
  private readonly overLimit = new Set<Child>();
  /** What must wait until the borrower has the snapshot. */
  private early: ToBorrower[] | undefined = [];
  private isMirroring = false;
  private isClosed = false;
  /** The borrower has ended or suspended the lent child's turn, and so has told of all that it used. */
  private isHandedBack = false;
  private readonly forgetAbort: () => void;

  constructor(
    private readonly activation: Activation,
    private readonly where: string,
    private readonly transmit: (message: ToBorrower) => void,
  ) {
    const { child: root, signal } = activation;
    this.root = root;
    this.leases = new Leases(root.capsAbove, (message) => this.send(message));
    for (const child of [root, ...root.descendants()]) this.join(child);
    this.forgetAbort = onAbort(signal, () => root.life.stop ?? this.send({ type: 'suspend' }));
    void root.supervisor.store.flushed().then((isStored) => isStored && !this.isClosed && this.open());
  }

  streamed(child: Child): string {
    return this.texts.get(child) ?? '';
  }

  /** Told of every event of a member. The lent child's own messages are for its next turn, so they stay here. */
  recorded(child: Child, event: ChildEvent): void {
    if (this.isMirroring) return;
    if (event.type === 'stop') this.send({ ...event, id: child.id });
    if (event.type === 'mail' && child !== this.root) this.send({ ...event, id: child.id });
  }

  receive(message: ToLender): void {
    if (this.isClosed) return;
    switch (message.type) {
      case 'event':
        this.mirror(message);
        break;
      case 'progress':
        this.progress(this.members.get(message.id), message.progress);
        break;
      case 'flush': {
        const stored = (): void => this.send({ type: 'stored', key: message.key, started: this.root.run.delegated });
        void this.root.supervisor.store.flushed().then((isStored) => isStored && stored());
        break;
      }
      case 'refused':
        this.close({
          stopReason: 'error',
          diagnostic: `The worker ${this.where} refused it: ${message.diagnostic}`,
          unavailable: true,
        });
        break;
      default:
        this.leases.receive(message);
    }
  }

  close(outcome?: TurnOutcome): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.forgetAbort();
    this.leases.close();
    for (const child of [...this.members.values()].reverse()) this.takeBack(child);
    const cause = this.root.life.stop?.cause;
    if (cause && !outcome) this.activation.fail(cause);
    else if (!outcome) this.activation.enter('waiting');
    this.ending.resolve(outcome);
  }

  private open(): void {
    const { supervisor, run, descriptor } = this.root;
    const cwd = relative(supervisor.config.cwd, descriptor.cwd);
    const forWire = (event: LoggedEvent): LoggedEvent =>
      event.type === 'descriptor' || event.type === 'retry'
        ? {
            ...event,
            descriptor: withNamesOnly(event.descriptor, event.descriptor.remote ? event.descriptor.cwd : cwd),
          }
        : event;
    const logs = [...this.members.keys()].map((id) => supervisor.store.read.history(id).map(forWire));
    const children = { started: run.delegated, limit: run.childLimit };
    const early = this.early ?? [];
    this.early = undefined;
    for (const message of [
      { type: 'snapshot', snapshot: { logs, capped: this.leases.units, children } } as const,
      ...early,
    ])
      this.send(message);
  }

  private send(message: ToBorrower): void {
    if (this.early) this.early.push(message);
    else if (!this.isClosed) this.transmit(message);
  }

  private join(child: Child): void {
    child.loan = this;
    this.members.set(child.id, child);
  }

  private mirror({ id, event, inherit }: Extract<ToLender, { type: 'event' }>): void {
    const { root } = this;
    const child = this.members.get(id);
    if (event.type === 'descriptor') this.adopt(event.descriptor, inherit);
    else if (id === PARENT && event.type === 'mail' && event.mail.kind === 'report' && root.parent)
      post(root.parent, event.mail);
    if (!child || event.type === 'descriptor' || (event.type === 'mail' && hasMail(child.life, event.mail.id))) return;

    if (child === root) this.mirrorRoot(event);
    else this.mirrorDescendant(child, event);
    if (event.type === 'reply') this.texts.delete(child);
    // An external agent leases nothing, so it is held to the caps above it from here.
    const passed = event.type === 'usage' && this.leases.passed;
    if (passed) stop(child, 'failure', outOfAllowance(passed, child.id));
  }

  /** The lent child has an activation here, which checks its structured output and writes its result. */
  private mirrorRoot(event: ChildEvent): void {
    this.isHandedBack ||= event.type === 'result' || (event.type === 'state' && event.state === 'suspended');
    if (event.type === 'result') this.conclude(event.result);
    else if (event.type === 'state') {
      if (event.state === 'running' || event.state === 'waiting') this.activation.enter(event.state, this.where);
    } else if (event.type !== 'structured' && event.type !== 'answered') this.record(this.root, event);
  }

  private mirrorDescendant(child: Child, event: ChildEvent): void {
    const isRunning = event.type === 'state' && event.state === 'running';
    this.record(child, isRunning ? { ...event, where: this.where } : event);
    if ((isRunning || event.type === 'result') && !this.started.has(child)) {
      this.started.add(child);
      announceStart(child);
    }
    if (event.type === 'result' && this.started.delete(child))
      announceEnd(child, child.life.results.at(-1) as SubagentResult);
    if (event.type === 'input' && this.overLimit.delete(child)) {
      stop(child, 'kill', {
        stopReason: 'error',
        diagnostic: 'The run has started all of its subagents; raise runBudget.children.',
      });
    }
  }

  private record(child: Child, event: ChildEvent): void {
    this.isMirroring = true;
    child.record(event);
    this.isMirroring = false;
  }

  private adopt(descriptor: Descriptor, inherit: 'turns' | 'steps' | undefined): void {
    const parent = this.members.get(descriptor.parentSession ?? '');
    const { supervisor, run } = this.root;
    if (!parent || supervisor.trees.get(descriptor.id)) return;
    const seedLength = inherit ? inheritedLength(parent.life, inherit) : 0;
    const child = supervisor.trees.mirror({ ...descriptor, seedLength, remote: true }, parent);
    this.join(child);
    // Several workers may each have seen room for the last one.
    if (++run.delegated > run.childLimit) this.overLimit.add(child);
  }

  private progress(child: Child | undefined, progress: Progress): void {
    if (!child) return;
    if (progress.type === 'text') this.texts.set(child, this.streamed(child) + progress.text);
    if (progress.type === 'restart') this.texts.delete(child);
    child.progress(progress);
  }

  private conclude({ stopReason, diagnostic, structured, artifacts }: SubagentResult): void {
    // An empty patch takes the place of an earlier one, should the child have undone all its edits.
    const blank = this.root.descriptor.isolation ? [{ type: 'patch', diff: '' } as const] : [];
    for (const artifact of withArtifacts(blank, artifacts)) this.record(this.root, { type: 'artifact', artifact });
    this.close(
      stopReason === 'completed'
        ? { structured: structured ?? undefined }
        : { stopReason, diagnostic: diagnostic ?? '' },
    );
  }

  /** A child that was stopped gets its result here, with the text that had come. Any other waits for the next loan. */
  private takeBack(child: Child): void {
    child.loan = undefined;
    if (!isOpen(child.life)) return;
    if (child !== this.root || !this.isHandedBack) child.chargeLostStep();
    const text = this.streamed(child);
    if (text && child.life.stop) child.record({ type: 'reply', content: textBlocks(text) });
    else if (text) child.progress({ type: 'restart' });
    if (child === this.root) return;
    child.record({ type: 'state', state: 'suspended' });
    if (this.started.has(child)) announceEnd(child, suspendedResult(child));
    child.supervisor.activate(child);
  }
}
