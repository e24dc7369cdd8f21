import { access, readFileSync } from 'node:fs';
import { getHeapStatistics } from 'node:v8';
import { MB, overMemory } from '../protocol.js';
import type { Job } from './job.js';

const INTERVAL_MS = 50;
/** A thread whose event loop turns reports its memory more often than this. */
const SILENT_MS = 120;
const THREAD_BYTES = 12 * MB;
/** Room for what a heap's limit does not count: its young generation, and garbage. */
const SLACK_BYTES = 64 * MB;
/** Taking that room costs this many faults, even in huge pages. */
const MIN_FAULTS = 32;
const CLOGGED_MS = 2000;

/** Watches for the two faults that a thread cannot report itself: hoarding without pause, and blocking libuv's pool. */
export class Watch {
  private timer: NodeJS.Timeout | undefined;
  private unexplained = 0;
  private lookedAt = 0;
  /** For each job inside a tool: the memory that nobody had owned up to when it was last heard from. */
  private readonly baselines = new WeakMap<Job, { unexplained: number; faults?: number }>();
  private probedAt: number | undefined;

  constructor(
    private readonly jobs: ReadonlyMap<number, Job>,
    private readonly countThreads: () => number,
    private readonly onClogged: () => void,
  ) {}

  start(): void {
    if (this.timer) return;
    this.timer = setInterval(() => this.look(), INTERVAL_MS);
    this.unexplained = this.measure();
  }

  private look(): void {
    if (this.jobs.size === 0) {
      clearInterval(this.timer);
      this.timer = undefined;
    }
    const now = performance.now();
    const inTool = [...this.jobs.values()].filter((job) => job.thread && job.inToolSince !== undefined);
    for (const job of inTool)
      if (job.heardAt >= this.lookedAt || !this.baselines.has(job))
        this.baselines.set(job, { unexplained: this.unexplained });
    this.unexplained = this.measure();
    this.lookedAt = now;
    this.findHoarder(inTool.filter(({ heardAt }) => now - heardAt > SILENT_MS));
    if (inTool.some(({ inToolSince = now }) => now - inToolSince > CLOGGED_MS / 4)) this.probe(now);
  }

  private measure(): number {
    const { total_physical_size, external_memory } = getHeapStatistics();
    const reported = [...this.jobs.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    return (
      process.memoryUsage.rss() - total_physical_size - external_memory - reported - this.countThreads() * THREAD_BYTES
    );
  }

  /** A lone suspect is the one that grew. Of several, each goes on in a host of its own. */
  private findHoarder(silent: Job[]): void {
    const suspects = silent.filter((job) => this.hasTakenPages(job));
    for (const job of suspects) {
      const held = job.bytes + this.unexplained - (this.baselines.get(job)?.unexplained ?? this.unexplained);
      if (held <= job.memoryMb * MB + SLACK_BYTES) continue;
      const cause = overMemory(job.memoryMb);
      job.end(suspects.length === 1 ? { type: 'crashed', cause } : { type: 'lost', cause, suspect: true }, false);
    }
  }

  /** Linux counts page faults by thread, which clears one that only spins or blocks. Elsewhere any may have. */
  private hasTakenPages(job: Job): boolean {
    const baseline = this.baselines.get(job);
    const faults = pageFaults(job.thread?.procFolder);
    if (!baseline || faults === undefined) return true;
    baseline.faults ??= faults;
    return faults - baseline.faults >= MIN_FAULTS;
  }

  private probe(now: number): void {
    if (this.probedAt === undefined) {
      this.probedAt = now;
      access('.', () => {
        this.probedAt = undefined;
      });
    } else if (now - this.probedAt > CLOGGED_MS) {
      this.probedAt = Number.POSITIVE_INFINITY;
      this.onClogged();
    }
  }
}

function pageFaults(procFolder: string | undefined): number | undefined {
  try {
    return procFolder
      ? Number(readFileSync(`${procFolder}/stat`, 'utf8').split(') ').at(-1)?.split(' ')[7])
      : undefined;
  } catch {
    // The thread has just ended.
    return 0;
  }
}
