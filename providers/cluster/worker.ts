import { randomBytes } from 'node:crypto';
import type { Job, Worker } from 'bullmq';
import PQueue from 'p-queue';
import { deferred } from '../../src/contract/deferred.js';
import type { Borrow, Borrowed } from '../../src/contract/remote.js';
import { within } from '../../src/contract/within.js';
import { GOODBYE_MS, Mailbox } from './mailbox.js';
import { ADVERT_MS, type Advert, advertise, queueOf, withdraw } from './offers.js';
import type { Ticket, ToSubmitter, ToWorker } from './protocol.js';
import { type Cluster, PREFIX } from './redis.js';

/** A dead worker's job goes to another after its lock has lapsed and two checks have passed: within 14 seconds. */
const LOCK_MS = 8000;
const STALL_CHECK_MS = 2000;
/** A task that this many workers were lost under may be what kills them, or may only have been beside that. */
const SUSPECT_LOSSES = 2;
/** By its second reply, it has come through a model call and that call's tools. */
const CLEARING_REPLIES = 2;

interface Taken {
  job: string;
  ticket: Ticket;
  replied(): void;
  borrowed?: Borrowed;
  isAbandoned?: boolean;
  finish(): void;
}

/** Takes jobs from its offer's queue, and runs the turns that their submitters lend it. */
export class ClusterWorker {
  private readonly mailbox: Mailbox<ToWorker, ToSubmitter>;
  private readonly worker: Worker<Ticket>;
  private readonly taken = new Map<string, Taken>();
  private readonly timer: NodeJS.Timeout;
  private readonly jobs = new Set<Promise<void>>();
  /** Suspects run one at a time, so that the next loss is not held against all of them. */
  private readonly trials = new PQueue({ concurrency: 1 });
  private isDraining = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly borrow: Borrow,
    private readonly self: Omit<Advert, 'queue'>,
  ) {
    const { bullmq, redis } = cluster;
    const advert = { ...self, queue: queueOf(self.offer) };
    this.mailbox = new Mailbox(redis, {
      receive: (from, message) => this.receive(from, message),
      peers: () => [...this.taken.values()].map(({ ticket }) => ticket.home),
      lost: (home) => {
        for (const taken of this.taken.values()) if (taken.ticket.home === home) abandon(taken);
      },
    });
    this.worker = new bullmq.Worker<Ticket>(advert.queue, (job) => this.take(job), {
      connection: redis,
      prefix: PREFIX,
      concurrency: self.capacity,
      lockDuration: LOCK_MS,
      lockRenewTime: LOCK_MS / 4,
      stalledInterval: STALL_CHECK_MS,
      maxStalledCount: 1000,
      runRetryDelay: 1000,
    }).on('error', () => {});
    const renew = (): void => {
      advertise(redis, this.mailbox.id, advert).catch(() => {});
      for (const [loan, taken] of this.taken) if (!taken.borrowed) this.ask(loan, taken);
    };
    this.timer = setInterval(renew, ADVERT_MS);
    renew();
  }

  get running(): number {
    return this.taken.size;
  }

  /** Takes no more jobs, and resolves once those that it has are done. */
  async drain(): Promise<void> {
    this.isDraining = true;
    clearInterval(this.timer);
    withdraw(this.cluster.redis, this.mailbox.id).catch(() => {});
    await this.worker.pause(true);
    await Promise.all(this.jobs);
  }

  /** Suspends what is still running, so that other workers carry it on. */
  async close(): Promise<void> {
    const drained = this.drain();
    for (const taken of this.taken.values())
      taken.borrowed ? taken.borrowed.receive({ type: 'suspend' }) : taken.finish();
    await drained;
    await within(GOODBYE_MS, Promise.allSettled([this.mailbox.close(), this.worker.close()]));
    void this.worker.disconnect().catch(() => {});
    this.cluster.redis.disconnect();
  }

  private async take(job: Job<Ticket>): Promise<void> {
    if (job.data.losses + job.stalledCounter < SUSPECT_LOSSES) return this.run(job);
    let done: Promise<void> | undefined;
    await this.trials.add(() => {
      const cleared = deferred();
      let replies = 0;
      done = this.run(job, () => ++replies === CLEARING_REPLIES && cleared.resolve());
      return Promise.race([done, cleared.promise]);
    });
    return done;
  }

  private run({ id: job = '', data: ticket }: Job<Ticket>, replied = (): void => {}): Promise<void> {
    const loan = randomBytes(6).toString('hex');
    const { promise, resolve: finish } = deferred();
    const taken = { job, ticket, replied, finish };
    const done = promise.then(() => {
      this.taken.delete(loan);
      this.jobs.delete(done);
      this.mailbox.send(ticket.home, { type: 'bye', loan, job });
    });
    this.taken.set(loan, taken);
    this.jobs.add(done);
    this.ask(loan, taken);
    // A dead submitter may have left many jobs, and one wait is enough to know.
    if (this.isDraining || this.mailbox.isSilent(ticket.home)) finish();
    return done;
  }

  private ask(loan: string, { job, ticket }: Taken): void {
    this.mailbox.send(ticket.home, { type: 'hello', loan, job, where: this.self.where });
  }

  private receive(from: string, message: ToWorker): void {
    const { loan } = message;
    const taken = this.taken.get(loan);
    // The entry that shows a message to be missing may itself hold a snapshot.
    if (taken?.ticket.home !== from || taken.isAbandoned) return;
    if (message.type === 'gone') abandon(taken);
    else if (message.type !== 'snapshot') taken.borrowed?.receive(message);
    else {
      taken.borrowed ??= this.borrow(taken.ticket.provider, message.snapshot, (sent) => {
        if (sent.type === 'event' && sent.event.type === 'reply') taken.replied();
        this.mailbox.send(from, { ...sent, loan });
      });
      void taken.borrowed.done.then(taken.finish);
    }
  }
}

function abandon(taken: Taken): void {
  if (taken.borrowed) taken.borrowed.abandon();
  else {
    taken.isAbandoned = true;
    taken.finish();
  }
}
