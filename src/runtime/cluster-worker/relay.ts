import { relative } from 'node:path';
import { StoreError } from '../../contract/errors.js';
import type { ChildEvent, LoggedEvent } from '../../contract/log.js';
import type { ToSubmitter } from '../../contract/remote.js';
import { type Deferred, deferred } from '../../util/deferred.js';
import type { Child, LogWriter } from '../child/child.js';
import { withNamesOnly } from '../remote/wire.js';
import type { LogReader } from '../tree/trees.js';
import type { Patches } from './patches.js';

/** Takes the place of the store on a cluster worker. It keeps logs in memory, and sends each event to the submitter. */
export class Relay implements LogWriter {
  failure: StoreError | undefined;
  private readonly logs = new Map<string, LoggedEvent[]>();
  private outbox: ToSubmitter[] = [];
  private filling: Deferred<boolean> | undefined;
  private readonly unanswered = new Map<number, Deferred<boolean>>();
  private last: Promise<boolean> = Promise.resolve(true);
  private isScheduled = false;
  private keys = 0;

  readonly read: LogReader = {
    history: (id, from, to) => this.logs.get(id)?.slice(from, to) ?? [],
    events: (id, to) => this.read.history(id, 0, to),
    tree: () => [...this.logs.values()].flat(),
  };

  constructor(
    private readonly transmit: (message: ToSubmitter) => void,
    /** A tool's result and its edits are stored together. */
    private readonly patches: Pick<Patches, 'touch' | 'save'>,
  ) {}

  restore(id: string, log: LoggedEvent[]): void {
    this.logs.set(id, log);
  }

  append(child: Child, seq: number, at: number, event: ChildEvent): void {
    const { id, parent } = child;
    if (seq === 0) this.logs.set(id, []);
    this.logs.get(id)?.push({ ...event, seq, at });
    if (this.failure) return;
    if (event.type === 'tool-result') this.patches.touch(child);
    this.filling ??= deferred();
    this.last = this.filling.promise;
    if (event.type !== 'descriptor' || !parent) this.send({ type: 'event', id, event });
    else {
      const { seedLength, cwd } = event.descriptor;
      const inherit = seedLength === parent.status.finishedLength ? 'turns' : 'steps';
      const descriptor = withNamesOnly(event.descriptor, relative(parent.cwd, cwd));
      this.send({ type: 'event', id, event: { ...event, descriptor }, ...(seedLength > 0 && { inherit }) });
    }
  }

  /** Goes in order with the events. */
  send(message: ToSubmitter): void {
    if (this.failure) return;
    this.outbox.push(message);
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => void this.flush());
  }

  flushed(): Promise<boolean> {
    return this.last;
  }

  stored(key: number): void {
    this.unanswered.get(key)?.resolve(true);
    this.unanswered.delete(key);
  }

  disconnect(): void {
    this.failure ??= new StoreError('The run that sent this child has taken it back.');
    for (const batch of [...this.unanswered.values(), this.filling]) batch?.resolve(false);
    this.last = Promise.resolve(false);
  }

  private async flush(): Promise<void> {
    for (let work = this.patches.save(); work; work = this.patches.save()) await work;
    const { outbox, filling } = this;
    this.outbox = [];
    this.filling = undefined;
    this.isScheduled = false;
    if (this.failure) return;
    for (const message of outbox) this.transmit(message);
    if (!filling) return;
    this.unanswered.set(++this.keys, filling);
    this.transmit({ type: 'flush', key: this.keys });
  }
}
