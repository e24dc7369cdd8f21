import { relative } from 'node:path';
import type { Descriptor } from '../../contract/child.js';
import type { ChildEvent, LoggedEvent } from '../../contract/log.js';
import { textBlocks } from '../../contract/message.js';
import type { RemoteTurn, TurnOutcome } from '../../contract/provider.js';
import type { ToSubmitter, ToWorker } from '../../contract/remote.js';
import type { StopCause, SubagentResult } from '../../contract/result.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { Leases } from '../../scheduler/leases.js';
import { onAbort } from '../../util/abort.js';
import { deferred } from '../../util/deferred.js';
import type { Announcer } from '../child/announcer.js';
import { capsAbove } from '../child/budget.js';
import type { Child, LogWriter, Runner } from '../child/child.js';
import { hasMail } from '../child/inbox.js';
import { chargeLostStep } from '../child/lost-step.js';
import { suspendedResult } from '../child/results.js';
import { inheritedLength, isOpen, withArtifacts } from '../child/status.js';
import type { ChildSpec } from '../plan/planner.js';
import type { Registry } from '../plan/registry.js';
import { childLimitFor } from '../tree/children.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Mailer } from '../tree/mailer.js';
import type { LogReader, Trees } from '../tree/trees.js';
import type { Activation } from '../turn/activation.js';
import { PARENT, withNamesOnly } from './wire.js';

/** A child that was started on a worker runs only there. */
export const runsHere = ({ descriptor }: Child): boolean => !descriptor.remote;

export const worksHere = (child: Child, registry: Registry): boolean =>
  runsHere(child) && !registry.providerOf(child)?.remote;

/** The root's activation accepts its answer, and may escalate it after a failed check. */
const isDecidedHere = (event: ChildEvent): boolean =>
  event.type === 'structured' ||
  event.type === 'answered' ||
  (event.type === 'stop' && event.cause.stopReason === 'check-failed');

/** The runner of the root's descendants. A stop reaches the worker as a recorded event, so there is nothing to abort. */
const ON_WORKER: Runner = { abort() {} };

export interface MirrorParts {
  trees: Trees;
  lifecycle: Lifecycle;
  mailer: Mailer;
  announcer: Announcer;
  store: LogWriter;
  logs(): LogReader;
  cwd: string;
}

/** Records the events of a subtree that a worker runs. Only stops and mail start here, and those go to the worker. */
export class SubtreeMirror implements RemoteTurn {
  private readonly ending = deferred<TurnOutcome | undefined>();
  readonly outcome = this.ending.promise;
  private readonly root: Child;
  private readonly members = new Map<string, Child>();
  private readonly leases: Leases;
  private readonly started = new Set<Child>();
  private readonly overLimit = new Map<Child, StopCause>();
  private early: ToWorker[] | undefined = [];
  private isMirroring = false;
  private isClosed = false;
  /** The worker has ended or suspended the root's turn, and so has reported all that it used. */
  private isRootAccountedFor = false;
  private readonly forgetAbort: () => void;

  constructor(
    private readonly parts: MirrorParts,
    private readonly activation: Activation,
    private readonly where: string,
    private readonly transmit: (message: ToWorker) => void,
  ) {
    const { child: root, signal } = activation;
    this.root = root;
    this.leases = new Leases(root.id, capsAbove(root), root.run.pastSteps, (message) => this.send(message));
    for (const child of root.subtree()) this.attach(child);
    this.forgetAbort = onAbort(signal, () => root.status.stop ?? this.send({ type: 'suspend' }));
    void parts.store.flushed().then((isStored) => isStored && !this.isClosed && this.sendSnapshot());
  }

  receive(message: ToSubmitter): void {
    if (this.isClosed) return;
    switch (message.type) {
      case 'event':
        this.mirror(message);
        break;
      case 'progress':
        this.members.get(message.id)?.progress(message.progress);
        break;
      case 'flush': {
        const stored = (): void => this.send({ type: 'stored', key: message.key, started: this.root.run.delegated });
        void this.parts.store.flushed().then((isStored) => isStored && stored());
        break;
      }
      case 'refused': {
        const diagnostic = `The worker ${this.where} refused it: ${message.diagnostic}`;
        this.close({ stopReason: 'error', diagnostic, unavailable: true });
        break;
      }
      default:
        this.leases.receive(message);
    }
  }

  close(outcome?: TurnOutcome): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.forgetAbort();
    this.leases.close();
    for (const child of [...this.members.values()].reverse()) this.detach(child);
    const cause = this.root.status.stop?.cause;
    if (cause && !outcome) this.activation.fail(cause);
    else if (!outcome) this.activation.enter('waiting');
    this.ending.resolve(outcome);
  }

  private sendSnapshot(): void {
    const { run, descriptor } = this.root;
    const cwd = relative(this.parts.cwd, descriptor.cwd);
    const forWire = (event: LoggedEvent): LoggedEvent =>
      'descriptor' in event
        ? {
            ...event,
            descriptor: withNamesOnly(event.descriptor, event.descriptor.remote ? event.descriptor.cwd : cwd),
          }
        : event;
    const logs = [...this.members.keys()].map((id) => this.parts.logs().history(id).map(forWire));
    const children = { started: run.delegated, limit: run.childLimit };
    const early = this.early ?? [];
    this.early = undefined;
    this.send({ type: 'snapshot', snapshot: { logs, capped: this.leases.units, children } });
    for (const message of early) this.send(message);
  }

  private send(message: ToWorker): void {
    if (this.early) this.early.push(message);
    else if (!this.isClosed) this.transmit(message);
  }

  private attach(child: Child): void {
    this.members.set(child.id, child);
    child.runner ??= ON_WORKER;
    child.observer = (event) => {
      // The root's own messages are for its next turn, so they stay here.
      const isForWorker = event.type === 'stop' || (event.type === 'mail' && child !== this.root);
      if (isForWorker && !this.isMirroring) this.send({ ...event, id: child.id });
    };
  }

  /** A child that was stopped gets its result here, with the text that had come. Any other waits for the next worker. */
  private detach(child: Child): void {
    child.observer = undefined;
    if (child.runner === ON_WORKER) child.runner = undefined;
    child.changes.notify();
    if (!isOpen(child.status)) return;
    if (child !== this.root || !this.isRootAccountedFor) chargeLostStep(child);
    const text = child.streamed;
    if (text && child.status.stop) child.record({ type: 'reply', content: textBlocks(text) });
    else if (text) child.progress({ type: 'restart' });
    if (child === this.root) return;
    child.record({ type: 'state', state: 'suspended' });
    if (this.started.has(child)) this.parts.announcer.end(child, suspendedResult(child));
    this.parts.lifecycle.activate(child);
  }

  private mirror({ id, event, inherit }: Extract<ToSubmitter, { type: 'event' }>): void {
    const { root } = this;
    const child = this.members.get(id);
    if (event.type === 'descriptor') this.create(event.descriptor, inherit);
    else if (id === PARENT && event.type === 'mail' && event.mail.kind === 'report' && root.parent)
      this.parts.mailer.post(root.parent, event.mail);
    if (!child || event.type === 'descriptor' || (event.type === 'mail' && hasMail(child, event.mail.id))) return;

    if (child === root) this.mirrorRoot(event);
    else this.mirrorDescendant(child, event);
    // An external agent leases nothing, so it is held to the caps above it from here.
    const overspent = event.type === 'usage' && this.leases.overspent;
    if (overspent) this.parts.lifecycle.stop(child, 'failure', outOfAllowance(overspent, child.id));
  }

  /** The root has an activation here, which checks its structured output and writes its result. */
  private mirrorRoot(event: ChildEvent): void {
    this.isRootAccountedFor ||= event.type === 'result' || (event.type === 'state' && event.state === 'suspended');
    if (event.type === 'result') this.conclude(event.result);
    else if (event.type === 'state') {
      if (event.state === 'running' || event.state === 'waiting') this.activation.enter(event.state, this.where);
    } else if (!isDecidedHere(event)) this.record(this.root, event);
  }

  private mirrorDescendant(child: Child, event: ChildEvent): void {
    const { announcer, lifecycle } = this.parts;
    const isRunning = event.type === 'state' && event.state === 'running';
    this.record(child, isRunning ? { ...event, where: this.where } : event);
    if ((isRunning || event.type === 'result') && !this.started.has(child)) {
      this.started.add(child);
      announcer.start(child);
    }
    if (event.type === 'result' && this.started.delete(child))
      announcer.end(child, child.status.results.at(-1) as SubagentResult);
    const overLimit = event.type === 'input' && this.overLimit.get(child);
    if (overLimit && this.overLimit.delete(child)) lifecycle.stop(child, 'kill', overLimit);
  }

  private record(child: Child, event: ChildEvent): void {
    this.isMirroring = true;
    child.record(event);
    this.isMirroring = false;
  }

  private create({ id, run, root, index, ...sent }: Descriptor, inherit: 'turns' | 'steps' | undefined): void {
    const parent = this.members.get(sent.parentSession ?? '');
    if (!parent || this.parts.trees.get(id)) return;
    const seedLength = inherit ? inheritedLength(parent.status, inherit) : 0;
    const spec: ChildSpec = { descriptor: { ...sent, seedLength, remote: true }, prompt: [] };
    // The worker has made the child already, but several workers may each have seen room for the last one.
    const overLimit = childLimitFor(parent, spec);
    const child = this.parts.trees.create(spec, parent.run, parent, id);
    this.attach(child);
    if (overLimit) this.overLimit.set(child, overLimit);
  }

  private conclude({ stopReason, diagnostic, outage, structured, artifacts }: SubagentResult): void {
    // An empty patch takes the place of an earlier one, should the child have undone all its edits.
    const blank = this.root.descriptor.isolation ? [{ type: 'patch', diff: '' } as const] : [];
    for (const artifact of withArtifacts(blank, artifacts)) this.record(this.root, { type: 'artifact', artifact });
    this.close(
      stopReason === 'completed'
        ? { structured: structured ?? undefined }
        : { stopReason, diagnostic: diagnostic ?? '', outage },
    );
  }
}
