import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { overMemory } from '../../../src/pool/protocol.js';
import { type Deferred, deferred } from '../../../src/util/deferred.js';
import { messageOf } from '../../../src/util/errors.js';
import { within } from '../../../src/util/within.js';
import {
  type EnvChanges,
  exited,
  type FromThread,
  type Outcomes,
  type Report,
  type ToThread,
  uncaught,
  type Work,
} from '../../thread/protocol.js';
import type { WatchedThread } from './memory-watch.js';
import type { ThreadPool } from './pool.js';
import type { RunningTask } from './shared-trips.js';

/** How long a tool has to heed its signal, before its thread is ended. */
const STOP_GRACE_MS = 150;

export interface ThreadListener {
  reported(report: Report): void;
  crashed(cause: string): void;
}

/**
 * The thread that a child is on, if any. Each piece of work takes a thread from the pool and gives it back, unless the
 * child has left something live in it or threads are not reused. The child then keeps it, and it ends with the turn.
 */
export class ChildThread implements WatchedThread {
  private heardAt = 0;
  /** It goes with the child from one thread to the next. */
  private env: EnvChanges | undefined;
  private task: (RunningTask & { port: MessagePort | undefined }) | undefined;
  private outcome: Deferred<Outcomes[Work['type']]> | undefined;

  constructor(
    private readonly pool: ThreadPool,
    private readonly listener: ThreadListener,
  ) {}

  get memoryMb(): number {
    return this.pool.memoryMb;
  }

  get isAtWork(): boolean {
    return this.task !== undefined && !this.task.isQueued();
  }

  isSilentSince(time: number): boolean {
    return this.task?.port !== undefined && !this.task.isQueued() && this.heardAt < time;
  }

  /** It never settles if the thread crashes. */
  run<Type extends Work['type']>(work: Work & { type: Type }): Promise<Outcomes[Type]> {
    this.outcome = deferred();
    if (this.task) this.send(work);
    else this.begin(work);
    return this.outcome.promise as Promise<Outcomes[Type]>;
  }

  /** Lets the tools that are running end by themselves, if they do so soon. */
  async stop(): Promise<void> {
    if (!this.outcome) return;
    this.send({ type: 'stop' });
    await within(STOP_GRACE_MS, this.outcome.promise);
  }

  close(): void {
    this.task?.cancel();
    this.forget();
  }

  private send(message: ToThread): void {
    this.task?.port?.postMessage(message);
  }

  private begin(work: Work): void {
    const needsPort = work.type === 'describe' || work.scope !== undefined || !this.pool.reusesThreads;
    const { port1: port, port2 } = needsPort ? new MessageChannel() : ({} as Partial<MessageChannel>);
    const task = { port, ...this.pool.run({ work, port: port2, env: this.env }) };
    this.task = task;
    this.heardAt = performance.now();
    port?.on('message', (messages: FromThread[]) => this.task === task && this.receive(messages));
    task.result
      .catch((error): FromThread[] => [{ type: 'crashed', cause: this.causeOf(error) }])
      .then((last) => {
        if (this.task !== task) return;
        // What is still on the port was sent first, and may name a better cause of a crash.
        const earlier: FromThread[] = [];
        for (let next = port && receiveMessageOnPort(port); next; next = port && receiveMessageOnPort(port))
          earlier.push(...next.message);
        this.forget();
        this.receive([...earlier, ...last]);
      });
  }

  private forget(): void {
    this.task?.port?.close();
    this.task = undefined;
  }

  private receive(messages: FromThread[]): void {
    this.heardAt = performance.now();
    for (const message of messages) {
      if (message.type === 'crashed') this.listener.crashed(message.cause);
      else if (message.type === 'done') this.outcome?.resolve(message.outcome);
      else if (message.type === 'env') this.env = message.env;
      else if (message.type !== 'alive') this.listener.reported(message);
    }
  }

  private causeOf(error: unknown): string {
    if ((error as NodeJS.ErrnoException | null)?.code === 'ERR_WORKER_OUT_OF_MEMORY')
      return overMemory(this.pool.memoryMb);
    const [, code] = /^worker exited with code: (\d+)/.exec(messageOf(error)) ?? [];
    return code ? exited(code) : uncaught(error);
  }
}
