import { Session } from 'node:inspector';
import { getHeapStatistics } from 'node:v8';
import { MB } from '../../../src/pool/protocol.js';
import { CHECK_MEMORY } from '../../thread/protocol.js';

/** What a thread takes before its tools hold anything. */
const THREAD_BYTES = 12 * MB;
const GROWTH_BYTES = 32 * MB;

const CHECK = JSON.stringify({
  id: 1,
  method: 'Runtime.evaluate',
  params: { expression: `globalThis.${CHECK_MEMORY}?.()` },
});

/**
 * Whenever the threads have grown, has each one check its own memory against its limit. The request goes through the
 * inspector, which reaches a thread in the middle of a loop too. So a thread is only ever blamed for what it holds.
 */
export class MemoryWatch {
  /** The least that the threads have held since they were last checked. */
  private lowest = Number.POSITIVE_INFINITY;
  private session: Session | undefined;
  private readonly threads = new Set<string>();

  look(threadCount: number): void {
    const { total_physical_size, external_memory } = getHeapStatistics();
    const held = process.memoryUsage.rss() - total_physical_size - external_memory - threadCount * THREAD_BYTES;
    this.lowest = Math.min(this.lowest, held);
    if (held - this.lowest < GROWTH_BYTES) return;
    this.lowest = held;
    this.session ??= this.connect();
    for (const sessionId of this.threads)
      this.session.post('NodeWorker.sendMessageToWorker', { sessionId, message: CHECK });
  }

  /** The session is within this process: it opens no port. */
  private connect(): Session {
    const session = new Session();
    session.connect();
    session.on('NodeWorker.attachedToWorker', ({ params }) => this.threads.add(params.sessionId));
    session.on('NodeWorker.detachedFromWorker', ({ params }) => this.threads.delete(params.sessionId));
    session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
    return session;
  }
}
