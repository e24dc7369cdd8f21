import { messageOf } from '../../src/contract/errors.js';
import type { Redactor } from '../../src/contract/text.js';
import type { Link } from '../link.js';
import {
  type FromHost,
  type FromJob,
  type FromThread,
  type JobEnd,
  MB,
  overMemory,
  type ThreadTask,
  type ToHost,
  type ToJob,
} from '../protocol.js';
import type { Thread } from './thread.js';
import type { Applicant, Threads } from './threads.js';
import type { Watch } from './watch.js';

/** How long a tool has to heed its signal, before its thread is ended. */
const STOP_GRACE_MS = 150;

export interface JobServices {
  link: Link<ToHost, FromHost>;
  jobs: Map<number, Job>;
  threadsOf(memoryMb: number): Threads;
  watch: Watch;
  redact: Redactor;
  reuseThreads: boolean;
}

/** A task on a thread, from its start to its one `ended` message, whatever becomes of the thread. */
export class Job implements Applicant {
  thread: Thread | undefined;
  /** When its thread last showed life, and what it last said that it holds. */
  heardAt = performance.now();
  bytes = 0;
  /** Since when its thread has been running tools, if it is. */
  inToolSince: number | undefined;
  protected isStopping = false;
  protected task: ThreadTask | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly id: number,
    protected readonly services: JobServices,
    readonly memoryMb: number,
  ) {}

  /** Takes a thread, which is woken only once it has a task. */
  start(): void {
    const { jobs, threadsOf, watch } = this.services;
    jobs.set(this.id, this);
    watch.start();
    threadsOf(this.memoryMb).request(this);
  }

  seat(thread: Thread): void {
    this.thread = thread;
    this.heardAt = performance.now();
    if (this.task) thread.send(this.task);
  }

  assign(task: ThreadTask): void {
    this.task = task;
    this.thread?.send(task);
  }

  died(error: unknown): void {
    this.end({ type: 'crashed', cause: this.causeOf(error) }, false);
  }

  receive(message: ToJob): void {
    if (message.type !== 'stop' || this.isStopping) return;
    this.isStopping = true;
    if (this.thread && this.task) {
      this.thread.send(message);
      this.timer = setTimeout(() => this.end({ type: 'stopped' }, false), STOP_GRACE_MS);
    } else this.end({ type: 'stopped' }, true);
  }

  hear(message: FromThread): void {
    this.heardAt = performance.now();
    if (message.type === 'done') this.end(message.end, message.clean);
    else if (message.type === 'memory') {
      this.bytes = message.bytes;
      if (message.bytes > this.memoryMb * MB) this.end({ type: 'crashed', cause: overMemory(this.memoryMb) }, false);
    }
  }

  end(end: JobEnd, clean: boolean): void {
    if (!this.services.jobs.delete(this.id)) return;
    this.isStopping = true;
    clearTimeout(this.timer);
    const threads = this.services.threadsOf(this.memoryMb);
    if (!this.thread) threads.withdraw(this);
    else if (clean && (this.services.reuseThreads || !this.task)) threads.release(this.thread);
    else this.thread.discard();
    this.services.link.send({ type: 'ended', job: this.id, end });
  }

  protected send(message: FromJob, sent?: () => void): void {
    this.services.link.send({ ...message, job: this.id }, sent);
  }

  private causeOf(error: unknown): string {
    if ((error as NodeJS.ErrnoException | null)?.code === 'ERR_WORKER_OUT_OF_MEMORY') return overMemory(this.memoryMb);
    const [, code] = /^worker exited with code: (\d+)/.exec(messageOf(error)) ?? [];
    return code
      ? `A tool ended its thread with exit code ${code}; fix the tool.`
      : `Its thread died of an uncaught error (${messageOf(error)}); fix the tool.`;
  }
}
