import type { Queue } from 'bullmq';
import { onAbort, sleep } from '../../src/contract/abort.js';
import { deferred } from '../../src/contract/deferred.js';
import type { Turn, TurnOutcome } from '../../src/contract/provider.js';
import type { Loan } from '../../src/contract/remote.js';
import { within } from '../../src/contract/within.js';
import { GOODBYE_MS, Mailbox } from './mailbox.js';
import { type Advert, describeNeed, fits, type Need, readAdverts } from './offers.js';
import type { Ticket, ToSubmitter, ToWorker } from './protocol.js';
import { type Cluster, PREFIX } from './redis.js';

const LOOK_MS = 1000;
/** A job that no worker holds is added again this often, in case the server has lost it. That is otherwise a no-op. */
const REQUEUE_MS = 10_000;
/** A task that this many workers in a row have lost, with no step gained, may be what kills them. */
const MAX_FRUITLESS_LOANS = 5;
const KILLS_WORKERS: TurnOutcome = {
  stopReason: 'crashed',
  diagnostic: `${MAX_FRUITLESS_LOANS} workers in a row were lost while they ran it; check their logs and free memory, and its tools.`,
};

const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };

/** A turn that is waiting for a worker, or is lent to one. */
interface Errand {
  turn: Turn;
  need: Need;
  finish(outcome: TurnOutcome | undefined): void;
  /** How often it was lent since it last gained a step, or was handed back. */
  loans: number;
  /** The loans that it was asked for. A worker repeats its request until it has an answer. */
  asked: Set<string>;
  /** Only its latest job counts. */
  job?: { id: string; queue: string; addedAt: number };
  lent?: { id: string; worker: string; loan: Loan };
}

/** Queues turns for workers that can run them, and lends each to the worker that takes its job. */
export class Submitter {
  private readonly mailbox: Mailbox<ToSubmitter, ToWorker>;
  private readonly errands = new Set<Errand>();
  private readonly byJob = new Map<string, Errand>();
  private readonly byLoan = new Map<string, Errand>();
  private readonly queues = new Map<string, Queue<Ticket>>();
  private readonly closed = new AbortController();
  private adverts: Advert[] | undefined;
  private jobs = 0;

  constructor(private readonly cluster: Cluster) {
    this.mailbox = new Mailbox(cluster.redis, {
      receive: (from, message) => this.receive(from, message),
      peers: () => [...this.byLoan.values()].flatMap(({ lent }) => lent?.worker ?? []),
      // The job stays as it is: BullMQ gives it to another worker once its lock has lapsed.
      lost: (worker) => {
        for (const errand of this.byLoan.values()) if (errand.lent?.worker === worker) this.recall(errand);
      },
    });
    void this.watch();
  }

  holdups(): string[] {
    const { redis, name } = this.cluster;
    if (redis.status !== 'ready') return [`Waiting for ${name} to come back`];
    const needs = [...this.errands]
      .filter(({ job, lent }) => this.adverts && !job && !lent)
      .map(({ need }) => describeNeed(need));
    return [...new Set(needs)].map(
      (need) => `Waiting for a worker on ${name} with ${need}; start one with: offshoot worker --url URL`,
    );
  }

  async run(turn: Turn, need: Need): Promise<TurnOutcome | undefined> {
    const { promise, resolve: finish } = deferred<TurnOutcome | undefined>();
    const errand: Errand = { turn, need, finish, loans: 0, asked: new Set() };
    this.errands.add(errand);
    this.enqueue(errand);
    // A turn that is lent is stopped through its loan, and ends when that does.
    const forget = onAbort(turn.signal, () => errand.lent ?? finish(undefined));
    const outcome = await promise;
    forget();
    this.errands.delete(errand);
    this.dequeue(errand, !outcome);
    return outcome;
  }

  async close(): Promise<void> {
    this.closed.abort();
    await within(GOODBYE_MS, this.mailbox.close());
    for (const queue of this.queues.values()) void queue.close().catch(() => {});
    this.cluster.redis.disconnect();
  }

  private async watch(): Promise<void> {
    const { signal } = this.closed;
    for (; !signal.aborted; await sleep(LOOK_MS, signal)) {
      this.adverts = await readAdverts(this.cluster.redis).catch(() => this.adverts);
      for (const errand of this.errands) if (!errand.lent && !signal.aborted) this.enqueue(errand);
    }
  }

  private enqueue(errand: Errand): void {
    const able = this.adverts?.filter(({ offer }) => fits(errand.need, offer)) ?? [];
    if (errand.job && !able.some(({ queue }) => queue === errand.job?.queue)) this.dequeue(errand, true);
    if (able.length === 0 || errand.turn.signal.aborted) return;
    errand.job ??= { id: `${this.mailbox.id}-${++this.jobs}`, queue: this.leastBusy(able), addedAt: 0 };
    const { job } = errand;
    if (Date.now() - job.addedAt < REQUEUE_MS) return;
    job.addedAt = Date.now();
    this.byJob.set(job.id, errand);
    const ticket = { home: this.mailbox.id, provider: errand.need.provider, losses: errand.loans };
    this.queue(job.queue)
      .add('turn', ticket, { ...JOB_OPTIONS, jobId: job.id })
      .catch(() => {});
  }

  private dequeue(errand: Errand, mayBeQueued: boolean): void {
    const { job } = errand;
    if (!job) return;
    errand.job = undefined;
    this.byJob.delete(job.id);
    if (mayBeQueued && !this.closed.signal.aborted)
      this.queue(job.queue)
        .remove(job.id)
        .catch(() => {});
  }

  private leastBusy(able: Advert[]): string {
    const load = (name: string): number => {
      const capacity = able.reduce((sum, { queue, capacity }) => sum + (queue === name ? capacity : 0), 0);
      return ([...this.byJob.values()].filter(({ job }) => job?.queue === name).length + 1) / capacity;
    };
    return [...new Set(able.map(({ queue }) => queue))].sort((a, b) => load(a) - load(b))[0] as string;
  }

  private queue(name: string): Queue<Ticket> {
    const { bullmq, redis } = this.cluster;
    const queue =
      this.queues.get(name) ??
      new bullmq.Queue<Ticket>(name, { connection: redis, prefix: PREFIX, streams: { events: { maxLen: 100 } } }).on(
        'error',
        () => {},
      );
    this.queues.set(name, queue);
    return queue;
  }

  private receive(worker: string, message: ToSubmitter): void {
    if (message.type === 'hello') this.greet(worker, message);
    else if (message.type === 'bye') this.part(message);
    else {
      const errand = this.byLoan.get(message.loan);
      if (errand && message.type === 'event' && message.event.type === 'reply') errand.loans = 0;
      errand?.lent?.loan.receive(message);
    }
  }

  private greet(worker: string, { job, loan, where }: Extract<ToSubmitter, { type: 'hello' }>): void {
    if (this.byLoan.has(loan)) return;
    const errand = this.byJob.get(job);
    if (errand && !errand.asked.has(loan) && this.mayLend(errand)) this.lend(errand, worker, loan, where);
    else this.mailbox.send(worker, { type: 'gone', loan });
  }

  /** The worker is done with that job, so a turn that it left unfinished needs a new one. */
  private part({ job, loan }: Extract<ToSubmitter, { type: 'bye' }>): void {
    const errand = this.byLoan.get(loan) ?? this.byJob.get(job);
    if (!errand || (errand.lent && errand.lent.id !== loan)) return;
    errand.loans = 0;
    this.dequeue(errand, false);
    this.recall(errand);
  }

  private mayLend(errand: Errand): boolean {
    if (errand.turn.signal.aborted) return false;
    if (errand.loans++ < MAX_FRUITLESS_LOANS) return true;
    errand.finish(KILLS_WORKERS);
    return false;
  }

  private lend(errand: Errand, worker: string, id: string, where: string): void {
    this.recall(errand);
    errand.asked.add(id);
    const loan = errand.turn.lend(where, (message) => this.mailbox.send(worker, { ...message, loan: id }));
    const lent = { id, worker, loan };
    errand.lent = lent;
    this.byLoan.set(id, errand);
    void loan.outcome.then((outcome) => {
      if (errand.lent === lent) errand.lent = undefined;
      this.byLoan.delete(id);
      this.mailbox.send(worker, { type: 'gone', loan: id });
      if (outcome || errand.turn.signal.aborted) errand.finish(outcome);
      else if (!errand.lent && this.errands.has(errand)) this.enqueue(errand);
    });
  }

  private recall({ lent }: Errand): void {
    lent?.loan.close();
  }
}
