import type { MessagePort } from 'node:worker_threads';
import type { FromThread } from './protocol.js';

/** A thread's messages to its host. Waking the host is dear, so a message may wait to travel with the next. */
export class Outbox {
  /** Of the task in hand. Between tasks, what the user's modules print belongs to no child, and is dropped. */
  port: MessagePort | undefined;
  private messages: FromThread[] = [];

  add(message: FromThread): void {
    this.messages.push(message);
  }

  send(message: FromThread): void {
    if (!this.port) return;
    this.add(message);
    this.flush();
  }

  flush(): void {
    if (this.messages.length > 0) this.port?.postMessage(this.messages.splice(0));
  }

  close(): FromThread[] {
    this.port = undefined;
    return this.messages.splice(0);
  }
}
