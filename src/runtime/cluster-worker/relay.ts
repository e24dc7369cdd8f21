import { relative } from 'node:path';
import { type Deferred, deferred } from '../../contract/deferred.js';
import { StoreError } from '../../contract/errors.js';
import type { ChildEvent, LoggedEvent } from '../../contract/log.js';
import type { ToLender } from '../../contract/remote.js';
import type { Logged } from '../../store/store.js';
import type { Child } from '../child/child.js';
import type { Journal } from '../engine.js';
import { withNamesOnly } from '../remote/wire.js';
import type { Patches } from './patches.js';

/** What stands for the store on a borrower: logs in memory, and every event sent home in order. */
export class Relay implements Journal {
  failure: StoreError | undefined;
  private readonly logs = new Map<string, LoggedEvent[]>();
  private outbox: ToLender[] = [];
  private filling: Deferred<boolean> | undefined;
  private readonly unanswered = new Map<number, Deferred<boolean>>();
  private last: Promise<boolean> = Promise.resolve(true);
  private isScheduled = false;
  private keys = 0;

  readonly read: Journal['read'] = {
    history: (id, from, to) => this.logs.get(id)?.slice(from, to) ?? [],
    events: (id, to) => this.read.history(id, 0, to),
    tree: () => [...this.logs.values()].flat(),
  };

  constructor(
    private readonly transmit: (message: ToLender) => void,
    /** A tool's result and its edits are stored together. */
    private readonly patches: Pick<Patches, 'touch' | 'save'>,
  ) {}

  restore(id: string, log: LoggedEvent[]): void {
    this.logs.set(id, log);
  }

  append(logged: Logged, seq: number, at: number, event: ChildEvent): void {
    const { id, parent } = logged as Child;
    if (seq === 0) this.logs.set(id, []);
    this.logs.get(id)?.push({ ...event, seq, at });
    if (this.failure) return;
    if (event.type === 'tool-result') this.patches.touch(logged as Child);
    this.filling ??= deferred();
    this.last = this.filling.promise;
    if (event.type !== 'descriptor' || !parent) this.send({ type: 'event', id, event });
    else {
      const { seedLength, cwd } = event.descriptor;
      const inherit = seedLength === parent.life.finishedLength ? 'turns' : 'steps';
      const descriptor = withNamesOnly(event.descriptor, relative(parent.cwd, cwd));
      this.send({ type: 'event', id, event: { ...event, descriptor }, ...(seedLength > 0 && { inherit }) });
    }
  }

  /** Goes in order with the events. */
  send(message: ToLender): void {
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

  /** Nothing more will be acknowledged. */
  cut(): void {
    this.failure ??= new StoreError('The run that lent this child has taken it back.');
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
