import { Session } from 'node:inspector';
import { getHeapStatistics } from 'node:v8';
import { MB } from '../../../src/pool/protocol.js';
import { CHECK_MEMORY } from '../../thread/protocol.js';

/** What a thread takes before its tools hold anything. */
const THREAD_BYTES = 12 * MB;
const GROWTH_BYTES = 32 * MB;
/** Room for what a heap's limit does not count: its young generation, and garbage. */
const SLACK_BYTES = 64 * MB;
/** Long enough for the other threads to have answered, and for those that have ended to have freed their memory. */
const SETTLE_MS = 1000;

const CHECK = JSON.stringify({
  id: 1,
  method: 'Runtime.evaluate',
  params: { expression: `globalThis.${CHECK_MEMORY}?.()` },
});

export interface WatchedThread {
  readonly memoryMb: number;
  /** Whether it is running tools, and has not been heard from since that time. */
  isSilentSince(time: number): boolean;
}

/** Since when a thread has not answered, and the memory that no thread accounted for then. */
interface Silence {
  since: number;
  baseline: number;
  excess?: { since: number; bytes: number };
}

/**
 * Whenever the process has grown, has each thread check its own memory against its limit. The request goes through the
 * inspector, which reaches a thread in the middle of a loop too.
 */
export class MemoryWatch {
  /** The least that the threads have held together since they were last asked. */
  private lowest = Number.POSITIVE_INFINITY;
  private session: Session | undefined;
  /** What each thread last said that it holds, by its inspector session. */
  private readonly reported = new Map<string, number>();
  private readonly silences = new WeakMap<WatchedThread, Silence>();

  /** Gives the children whose thread cannot answer, as inside a huge `JSON.parse`, and is growing past its limit. */
  look<Child extends { thread: WatchedThread }>(children: Child[], threadCount: number): Child[] {
    const { total_physical_size, external_memory } = getHeapStatistics();
    const held = process.memoryUsage.rss() - total_physical_size - external_memory - threadCount * THREAD_BYTES;
    const accountedFor = [...this.reported.values()].reduce((sum, bytes) => sum + bytes, 0);
    const growing = children.filter(({ thread }) => this.isGrowingUnheard(thread, held - accountedFor));

    this.lowest = Math.min(this.lowest, held);
    if (held - this.lowest >= GROWTH_BYTES) {
      const silence = { since: performance.now(), baseline: this.lowest - accountedFor };
      for (const { thread } of children) if (!this.silences.has(thread)) this.silences.set(thread, { ...silence });
      this.lowest = held;
      this.askAll();
    }
    return growing;
  }

  private isGrowingUnheard(thread: WatchedThread, unaccounted: number): boolean {
    const silence = this.silences.get(thread);
    if (!silence || !thread.isSilentSince(silence.since)) {
      this.silences.delete(thread);
      return false;
    }
    const now = performance.now();
    const bytes = unaccounted - silence.baseline;
    if (bytes <= thread.memoryMb * MB + SLACK_BYTES) silence.excess = undefined;
    else if (!silence.excess || bytes < silence.excess.bytes) silence.excess = { since: now, bytes };
    const { excess } = silence;
    return excess !== undefined && now - excess.since > SETTLE_MS && bytes - excess.bytes > GROWTH_BYTES;
  }

  private askAll(): void {
    this.session ??= this.connect();
    for (const sessionId of this.reported.keys())
      this.session.post('NodeWorker.sendMessageToWorker', { sessionId, message: CHECK });
  }

  /** The session is within this process: it opens no port. */
  private connect(): Session {
    const session = new Session();
    session.connect();
    session.on('NodeWorker.attachedToWorker', ({ params }) => this.reported.set(params.sessionId, 0));
    session.on('NodeWorker.detachedFromWorker', ({ params }) => this.reported.delete(params.sessionId));
    session.on('NodeWorker.receivedMessageFromWorker', ({ params: { sessionId, message } }) => {
      if (this.reported.has(sessionId)) this.reported.set(sessionId, JSON.parse(message).result?.result?.value ?? 0);
    });
    session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
    return session;
  }
}
