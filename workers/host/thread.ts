import { EventEmitter } from 'node:events';
import { MessageChannel, type MessagePort, type Worker } from 'node:worker_threads';
import type { Piscina } from 'piscina';
import type { FromThread, ToThread } from '../protocol.js';

/** A thread that takes longer than this to end is blocked in a system call, and only the host's death will free it. */
const STUCK_MS = 2000;

export interface Occupant {
  hear(message: FromThread): void;
  died(error: unknown): void;
}

export interface ThreadEvents {
  ready(thread: Thread): void;
  gone(thread: Thread): void;
  stuck(): void;
}

/**
 * One pool thread, held as a single piscina task for all its life and given jobs over a port. A task for each child
 * would cost more than the child does, since piscina looks at every thread whenever it hands one out.
 */
export class Thread {
  occupant: Occupant | undefined;
  /** On Linux, its own folder under /proc. */
  procFolder: string | undefined;
  private readonly port: MessagePort;
  private readonly signal = new EventEmitter();
  private worker: Worker | undefined;

  constructor(
    pool: Piscina,
    private readonly events: ThreadEvents,
  ) {
    const { port1, port2 } = new MessageChannel();
    this.port = port1.on('message', (messages: FromThread[]) => {
      for (const message of messages) {
        if (message.type !== 'ready') this.occupant?.hear(message);
        else {
          this.worker = pool.threads.find(({ threadId }) => threadId === message.threadId);
          this.procFolder = message.procFolder;
          events.ready(this);
        }
      }
    });
    pool.run(port2, { transferList: [port2], signal: this.signal }).catch((error) => {
      events.gone(this);
      // What the thread said before it died comes first: it may have named a better cause.
      setImmediate(() => this.occupant?.died(error));
    });
  }

  send(message: ToThread): void {
    this.port.postMessage(message);
  }

  discard(): void {
    this.occupant = undefined;
    this.events.gone(this);
    // A worker that has exited has the id -1.
    if (this.worker && this.worker.threadId > 0) {
      const timer = setTimeout(this.events.stuck, STUCK_MS);
      this.worker.once('exit', () => clearTimeout(timer));
    }
    this.signal.emit('abort');
    this.port.close();
  }
}
