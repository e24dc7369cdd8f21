import type { Queue } from 'bullmq';
import type { RemoteTurn, Turn, TurnOutcome } from '../../src/contract/provider.js';
import { onAbort, sleep } from '../../src/util/abort.js';
import { deferred } from '../../src/util/deferred.js';
import type { Logger } from '../../src/util/logger.js';
import { within } from '../../src/util/within.js';
import { GOODBYE_MS, Mailbox } from './mailbox.js';
import { type Advert, describeNeed, fits, type Need, readAdverts } from './offers.js';
import type { JobData, WireToSubmitter, WireToWorker } from './protocol.js';
import { type Cluster, PREFIX } from './redis.js';
import { logRefusals } from './refusals.js';

const POLL_MS = 1000;
/** A job that no worker holds is added again this often, in case the server has lost it. That is otherwise a no-op. */
const REQUEUE_MS = 10_000;
/** A task that this many workers in a row have lost, with no step gained, may be what kills them. */
const MAX_LOSSES = 5;
const TOO_MANY_LOSSES: TurnOutcome = {
  stopReason: 'crashed',
  diagnostic: `${MAX_LOSSES} workers in a row were lost while they ran it; check their logs and free memory, and its tools.`,
};

const JOB_OPTIONS = { removeOnComplete: true, removeOnFail: true };

interface SubmittedTurn {
  turn: Turn;
  need: Need;
  finish(outcome: TurnOutcome | undefined): void;
  /** How many workers have had it since it last gained a step, or a worker gave it back. */
  workers: number;
  /** The ids of its assignments so far. A worker repeats its request until it has an answer. */
  assignmentIds: Set<string>;
  /** Only its latest job counts. */
  job?: { id: string; queue: string; addedAt: number };
  assignment?: { id: string; worker: string; where: string; remote: RemoteTurn };
}

export class Submitter {
  private readonly mailbox: Mailbox<WireToSubmitter, WireToWorker>;
  private readonly turns = new Set<SubmittedTurn>();
  private readonly byJob = new Map<string, SubmittedTurn>();
  private readonly byAssignment = new Map<string, SubmittedTurn>();
  private readonly queues = new Map<string, Queue<JobData>>();
  private readonly closed = new AbortController();
  private readonly loggedAsLost = new Set<string>();
  private adverts: Advert[] | undefined;
  private jobs = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly log: Logger,
  ) {
    this.mailbox = new Mailbox(cluster.redis, {
      receive: (from, message) => this.receive(from, message),
      peers: () => [...this.byAssignment.values()].flatMap(({ assignment }) => assignment?.worker ?? []),
      // The job stays as it is: BullMQ gives it to another worker once its lock has lapsed.
      lost: (worker) => {
        for (const submitted of this.byAssignment.values())
          if (submitted.assignment?.worker === worker) this.onLost(submitted);
      },
      refused: logRefusals(cluster.name, log),
    });
    void this.watch();
  }

  holdups(): string[] {
    const { redis, name } = this.cluster;
    if (this.mailbox.refusal) return [`Waiting for ${name}, which refuses writes: ${this.mailbox.refusal}`];
    if (redis.status !== 'ready') return [`Waiting for ${name} to come back`];
    const needs = [...this.turns]
      .filter(({ job, assignment }) => this.adverts && !job && !assignment)
      .map(({ need }) => describeNeed(need));
    return [...new Set(needs)].map(
      (need) => `Waiting for a worker on ${name} with ${need}; start one with: offshoot worker --url URL`,
    );
  }

  async run(turn: Turn, need: Need): Promise<TurnOutcome | undefined> {
    const { promise, resolve: finish } = deferred<TurnOutcome | undefined>();
    const submitted: SubmittedTurn = { turn, need, finish, workers: 0, assignmentIds: new Set() };
    this.turns.add(submitted);
    this.enqueue(submitted);
    // A turn that a worker has is stopped through its `RemoteTurn`, and ends when that does.
    const forget = onAbort(turn.signal, () => submitted.assignment ?? finish(undefined));
    const outcome = await promise;
    forget();
    this.turns.delete(submitted);
    this.dequeue(submitted, !outcome);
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
    for (; !signal.aborted; await sleep(POLL_MS, signal)) {
      this.adverts = await readAdverts(this.cluster.redis).catch(() => this.adverts);
      for (const submitted of this.turns) if (!submitted.assignment && !signal.aborted) this.enqueue(submitted);
    }
  }

  private enqueue(submitted: SubmittedTurn): void {
    const able = this.adverts?.filter(({ offer }) => fits(submitted.need, offer)) ?? [];
    if (submitted.job && !able.some(({ queue }) => queue === submitted.job?.queue)) this.dequeue(submitted, true);
    if (able.length === 0 || submitted.turn.signal.aborted) return;
    submitted.job ??= { id: `${this.mailbox.id}-${++this.jobs}`, queue: this.leastBusy(able), addedAt: 0 };
    const { job } = submitted;
    if (Date.now() - job.addedAt < REQUEUE_MS) return;
    job.addedAt = Date.now();
    this.byJob.set(job.id, submitted);
    const data = { submitter: this.mailbox.id, provider: submitted.need.provider, losses: submitted.workers };
    this.queue(job.queue)
      .add('turn', data, { ...JOB_OPTIONS, jobId: job.id })
      .catch(() => {
        job.addedAt = 0;
      });
  }

  private dequeue(submitted: SubmittedTurn, mayBeQueued: boolean): void {
    const { job } = submitted;
    if (!job) return;
    submitted.job = undefined;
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

  private queue(name: string): Queue<JobData> {
    const { bullmq, redis } = this.cluster;
    const queue =
      this.queues.get(name) ??
      new bullmq.Queue<JobData>(name, { connection: redis, prefix: PREFIX, streams: { events: { maxLen: 100 } } }).on(
        'error',
        () => {},
      );
    this.queues.set(name, queue);
    return queue;
  }

  private receive(worker: string, message: WireToSubmitter): void {
    if (message.type === 'hello') this.onHello(worker, message);
    else if (message.type === 'bye') this.onBye(message);
    else {
      const submitted = this.byAssignment.get(message.assignment);
      if (submitted && message.type === 'event' && message.event.type === 'reply') submitted.workers = 0;
      submitted?.assignment?.remote.receive(message);
    }
  }

  private onHello(worker: string, { job, assignment: id, where }: Extract<WireToSubmitter, { type: 'hello' }>): void {
    if (this.byAssignment.has(id)) return;
    const submitted = this.byJob.get(job);
    if (submitted && !submitted.assignmentIds.has(id) && this.mayAssign(submitted))
      this.assign(submitted, worker, id, where);
    else this.mailbox.send(worker, { type: 'gone', assignment: id });
  }

  /** The worker is done with that job, so a turn that it left unfinished needs a new one. */
  private onBye({ job, assignment: id }: Extract<WireToSubmitter, { type: 'bye' }>): void {
    const submitted = this.byAssignment.get(id) ?? this.byJob.get(job);
    if (!submitted || (submitted.assignment && submitted.assignment.id !== id)) return;
    submitted.workers = 0;
    this.dequeue(submitted, false);
    submitted.assignment?.remote.close();
  }

  private onLost(submitted: SubmittedTurn): void {
    if (!submitted.assignment) return;
    const { worker, where, remote } = submitted.assignment;
    // While the server refuses writes, a worker's silence says nothing about the worker, or about the task.
    if (this.mailbox.refusal) submitted.workers = 0;
    else if (!this.loggedAsLost.has(worker)) {
      this.log('warn', 'A cluster worker was lost', { worker: where });
      this.loggedAsLost.add(worker);
    }
    remote.close();
  }

  private mayAssign(submitted: SubmittedTurn): boolean {
    if (submitted.turn.signal.aborted) return false;
    if (submitted.workers++ < MAX_LOSSES) return true;
    submitted.finish(TOO_MANY_LOSSES);
    return false;
  }

  private assign(submitted: SubmittedTurn, worker: string, id: string, where: string): void {
    // BullMQ gives a job to a second worker only if the first has stopped renewing its lock.
    this.onLost(submitted);
    submitted.assignmentIds.add(id);
    const remote = submitted.turn.assign(where, (message) => this.mailbox.send(worker, { ...message, assignment: id }));
    const assignment = { id, worker, where, remote };
    submitted.assignment = assignment;
    this.byAssignment.set(id, submitted);
    void remote.outcome.then((outcome) => {
      if (submitted.assignment === assignment) submitted.assignment = undefined;
      this.byAssignment.delete(id);
      this.mailbox.send(worker, { type: 'gone', assignment: id });
      if (outcome || submitted.turn.signal.aborted) submitted.finish(outcome);
      else if (!submitted.assignment && this.turns.has(submitted)) this.enqueue(submitted);
    });
  }
}
