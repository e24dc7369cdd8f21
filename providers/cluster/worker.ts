import { randomBytes } from 'node:crypto';
import type { Job, Worker } from 'bullmq';
import PQueue from 'p-queue';
import type { RunSubtree, WorkerSubtree } from '../../src/contract/remote.js';
import { deferred } from '../../src/util/deferred.js';
import type { Logger } from '../../src/util/logger.js';
import { within } from '../../src/util/within.js';
import { GOODBYE_MS, Mailbox } from './mailbox.js';
import { ADVERT_MS, type Advert, advertise, queueOf, withdraw } from './offers.js';
import type { JobData, WireToSubmitter, WireToWorker } from './protocol.js';
import { type Cluster, PREFIX } from './redis.js';
import { logRefusals } from './refusals.js';

/** A dead worker's job goes to another after its lock has lapsed and two checks have passed: within 14 seconds. */
const LOCK_MS = 8000;
const STALL_CHECK_MS = 2000;
/** A task that this many workers were lost under is a suspect: it may be what kills them, or may only have run beside that. */
const SUSPECT_LOSSES = 2;
/** By its second reply, it has come through a model call and that call's tools. */
const CLEARING_REPLIES = 2;

interface Assignment {
  job: string;
  submitter: string;
  provider: string | undefined;
  replied(): void;
  subtree?: WorkerSubtree;
  isAbandoned?: boolean;
  finish(): void;
}

export class ClusterWorker {
  private readonly mailbox: Mailbox<WireToWorker, WireToSubmitter>;
  private readonly worker: Worker<JobData>;
  private readonly assignments = new Map<string, Assignment>();
  private readonly timer: NodeJS.Timeout;
  private readonly jobs = new Set<Promise<void>>();
  /** Suspects run one at a time, so that the next loss is not held against all of them. */
  private readonly suspects = new PQueue({ concurrency: 1 });
  private isDraining = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly runSubtree: RunSubtree,
    private readonly self: Omit<Advert, 'queue'>,
    log: Logger,
  ) {
    const { bullmq, redis } = cluster;
    const advert = { ...self, queue: queueOf(self.offer) };
    this.mailbox = new Mailbox(redis, {
      receive: (from, message) => this.receive(from, message),
      peers: () => [...this.assignments.values()].map(({ submitter }) => submitter),
      lost: (submitter) => {
        for (const assignment of this.assignments.values()) if (assignment.submitter === submitter) abandon(assignment);
      },
      refused: logRefusals(cluster.name, log),
    });
    this.worker = new bullmq.Worker<JobData>(advert.queue, (job) => this.take(job), {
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
      for (const [id, assignment] of this.assignments) if (!assignment.subtree) this.ask(id, assignment);
    };
    this.timer = setInterval(renew, ADVERT_MS);
    renew();
  }

  get running(): number {
    return this.assignments.size;
  }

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
    for (const assignment of this.assignments.values())
      assignment.subtree ? assignment.subtree.receive({ type: 'suspend' }) : assignment.finish();
    await drained;
    await within(GOODBYE_MS, Promise.allSettled([this.mailbox.close(), this.worker.close()]));
    void this.worker.disconnect().catch(() => {});
    this.cluster.redis.disconnect();
  }

  private async take(job: Job<JobData>): Promise<void> {
    if (job.data.losses + job.stalledCounter < SUSPECT_LOSSES) return this.run(job);
    let done: Promise<void> | undefined;
    await this.suspects.add(() => {
      const cleared = deferred();
      let replies = 0;
      done = this.run(job, () => ++replies === CLEARING_REPLIES && cleared.resolve());
      return Promise.race([done, cleared.promise]);
    });
    return done;
  }

  private run({ id: job = '', data: { submitter, provider } }: Job<JobData>, replied = (): void => {}): Promise<void> {
    const id = randomBytes(6).toString('hex');
    const { promise, resolve: finish } = deferred();
    const assignment = { job, submitter, provider, replied, finish };
    const done = promise.then(() => {
      this.assignments.delete(id);
      this.jobs.delete(done);
      this.mailbox.send(submitter, { type: 'bye', assignment: id, job });
    });
    this.assignments.set(id, assignment);
    this.jobs.add(done);
    this.ask(id, assignment);
    // A dead submitter may have left many jobs, and one wait is enough to know.
    if (this.isDraining || this.mailbox.isSilent(submitter)) finish();
    return done;
  }

  private ask(id: string, { job, submitter }: Assignment): void {
    this.mailbox.send(submitter, { type: 'hello', assignment: id, job, where: this.self.where });
  }

  private receive(from: string, message: WireToWorker): void {
    const { assignment: id } = message;
    const assignment = this.assignments.get(id);
    // A snapshot can come in the same entry that shows an earlier message to be missing. It must not be run then.
    if (assignment?.submitter !== from || assignment.isAbandoned) return;
    if (message.type === 'gone') abandon(assignment);
    else if (message.type !== 'snapshot') assignment.subtree?.receive(message);
    else {
      assignment.subtree ??= this.runSubtree(assignment.provider, message.snapshot, (sent) => {
        if (sent.type === 'event' && sent.event.type === 'reply') assignment.replied();
        this.mailbox.send(from, { ...sent, assignment: id });
      });
      void assignment.subtree.done.then(assignment.finish);
    }
  }
}

function abandon(assignment: Assignment): void {
  if (assignment.subtree) assignment.subtree.abandon();
  else {
    assignment.isAbandoned = true;
    assignment.finish();
  }
}
