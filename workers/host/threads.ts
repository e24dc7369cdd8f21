import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { Piscina } from 'piscina';
import type { HostSetup } from '../protocol.js';
import { type Occupant, Thread } from './thread.js';

const IDLE_MS = 10_000;
/** Starting a thread takes about this long, so a job first waits as long for one to come free. */
const PATIENCE_MS = 40;
/** V8 would let it grow to 48 MB in each thread of a long run. Any smaller, and tools that allocate much slow down. */
const YOUNG_GENERATION_MB = 6;
const MANY_THREADS = 4;

export interface Applicant extends Occupant {
  seat(thread: Thread): void;
}

/** The threads with one heap limit, which is fixed when a thread starts. */
export class Threads {
  private readonly pool: Piscina;
  private readonly all = new Set<Thread>();
  private readonly starting = new Set<Thread>();
  /** The last to come free is used first, since it is the warmest. */
  private idle: { thread: Thread; since: number }[] = [];
  /** Each with the time that it came. */
  private readonly waiting = new Map<Applicant, number>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    { env, rules }: HostSetup,
    memoryMb: number,
    private readonly onStuck: () => void,
  ) {
    this.pool = new Piscina({
      filename: createRequire(import.meta.url).resolve('#built/workers/thread/main'),
      minThreads: 0,
      maxThreads: Number.MAX_SAFE_INTEGER,
      // A thread waits on its own port, which needs its event loop to turn.
      atomics: 'disabled',
      recordTiming: false,
      resourceLimits: { maxOldGenerationSizeMb: memoryMb, maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
      env,
      execArgv: [],
      workerData: rules,
    });
    this.pool.on('error', (error) => this.failedToStart(error));
    setInterval(() => this.retire(), IDLE_MS / 2).unref();
  }

  get count(): number {
    return this.all.size;
  }

  request(applicant: Applicant): void {
    const { thread } = this.idle.pop() ?? {};
    if (thread) seat(applicant, thread);
    else {
      this.waiting.set(applicant, performance.now());
      if (!this.timer) this.grow();
    }
  }

  withdraw(applicant: Applicant): void {
    this.waiting.delete(applicant);
  }

  release(thread: Thread): void {
    thread.occupant = undefined;
    const [next] = this.waiting.keys();
    if (next && this.waiting.delete(next)) seat(next, thread);
    else this.idle.push({ thread, since: performance.now() });
  }

  /** Starts threads for jobs that have waited, but only a few at a time, which leaves the host its share of the cores. */
  private grow(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const now = performance.now();
    let covered = this.starting.size;
    for (const since of this.waiting.values()) {
      if (covered-- > 0) continue;
      if (this.starting.size >= availableParallelism()) return;
      const patience = this.all.size > this.starting.size ? PATIENCE_MS : 0;
      if (now - since < patience) {
        this.timer = setTimeout(() => this.grow(), since + patience - now);
        return;
      }
      this.add();
    }
  }

  private add(): void {
    // Each thread would make several full collections soon after its start, to win back next to nothing. But any flag
    // puts Node's code cache out of use, which slows the first request, so this one waits until it pays.
    if (this.all.size === MANY_THREADS) setFlagsFromString('--no-memory-reducer-for-small-heaps');
    const thread = new Thread(this.pool, this.events);
    this.all.add(thread);
    this.starting.add(thread);
  }

  private readonly events = {
    ready: (thread: Thread): void => {
      if (this.starting.delete(thread)) this.release(thread);
      this.grow();
    },
    gone: (thread: Thread): void => {
      if (!this.all.delete(thread)) return;
      this.starting.delete(thread);
      this.idle = this.idle.filter((each) => each.thread !== thread);
      this.grow();
    },
    stuck: (): void => this.onStuck(),
  };

  private failedToStart(error: unknown): void {
    const [applicant] = this.waiting.keys();
    const [thread] = this.starting;
    applicant?.died(error);
    thread?.discard();
  }

  private retire(): void {
    for (const { thread, since } of this.idle) if (performance.now() - since > IDLE_MS) thread.discard();
  }
}

function seat(applicant: Applicant, thread: Thread): void {
  thread.occupant = applicant;
  applicant.seat(thread);
}
