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
import type { Lease, Thread, Threads } from './threads.js';
import type { Watch } from './watch.js';

/** How long a tool has to heed its signal, before its thread is ended. */
const STOP_GRACE_MS = 150;

export interface JobServices {
  link: Link<ToHost, FromHost>;
  jobs: Map<number, Job>;
  threads: Threads;
  watch: Watch;
  redact: Redactor;
}

type WithoutJob<T> = T extends unknown ? Omit<T, 'job'> : never;

/** A task on a thread, from its start to its one `ended` message, whatever becomes of the thread. */
export class Job {
  thread: Thread | undefined;
  /** When its thread last showed life, and what it last said that it holds. */
  heardAt = performance.now();
  bytes = 0;
  /** Since when its thread has been running tools, if it is. */
  inToolSince: number | undefined;
  protected isStopping = false;
  private lease: Lease | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly id: number,
    protected readonly services: JobServices,
    readonly memoryMb: number,
  ) {}

  start(task: WithoutJob<ThreadTask>): void {
    const { jobs, threads, watch } = this.services;
    jobs.set(this.id, this);
    watch.start();
    this.lease = threads.run({ ...task, job: this.id }, this.memoryMb);
    // What the thread said before it died comes first: it may have named a better cause.
    this.lease.done.catch((error) =>
      setImmediate(() => this.end({ type: 'crashed', cause: this.causeOf(error) }, false)),
    );
  }

  receive(message: ToJob): void {
    if (message.type !== 'stop' || this.isStopping) return;
    this.isStopping = true;
    this.thread?.port.postMessage(message);
    this.timer = setTimeout(() => this.end({ type: 'stopped' }, false), this.thread ? STOP_GRACE_MS : 0);
  }

  hear(message: FromThread, thread: Thread): void {
    this.heardAt = performance.now();
    if (message.type === 'begin') this.thread = thread;
    else if (message.type === 'done') this.end(message.end, message.clean);
    else if (message.type === 'memory') {
      this.bytes = message.bytes;
      if (message.bytes > this.memoryMb * MB) this.end({ type: 'crashed', cause: overMemory(this.memoryMb) }, false);
    }
  }

  end(end: JobEnd, clean: boolean): void {
    if (!this.services.jobs.delete(this.id)) return;
    this.isStopping = true;
    clearTimeout(this.timer);
    if (!clean) this.lease?.discard(this.thread);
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
