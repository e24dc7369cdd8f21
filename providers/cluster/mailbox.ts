import { randomBytes } from 'node:crypto';
import type { Redis } from 'ioredis';
import { sleep } from '../../src/util/abort.js';
import { PREFIX } from './redis.js';
import { refusalOf } from './refusals.js';

/** How long a process that is closing waits for its last messages to leave. */
export const GOODBYE_MS = 1000;
const HEARTBEAT_MS = 2000;
/** A peer that misses this many of our own heartbeats is gone. We count those, not time, in case it is we who freeze. */
const SILENT_BEATS = 5;
const EXPIRY_MS = 60_000;
/** A peer that we have exchanged nothing with for this many heartbeats is forgotten. */
const IDLE_BEATS = EXPIRY_MS / HEARTBEAT_MS;

interface Peer<Out> {
  outbox: Out[];
  /** The entries that the server has refused, and any that came after them. They are sent once it takes writes again. */
  held: Entry<Out>[];
  /** The numbers of the last entries to it and from it. */
  sent: number;
  received: number;
  silentBeats: number;
  idleBeats: number;
}

/** Entries are numbered across all peers, so that the numbers still rise after a peer has been forgotten. */
type Entry<Message> = [from: string, number: number, previous: number, messages: Message[]];

export interface MailboxListener<In> {
  receive(from: string, message: In): void;
  peers(): Iterable<string>;
  /** A peer has fallen silent, or a message from it has gone missing. */
  lost(peer: string): void;
  /** The server has begun to refuse writes for this reason or, with none, takes them again. */
  refused?(refusal: string | undefined): void;
}

const keyOf = (id: string): string => `${PREFIX}:mailbox:${id}`;

/** One process's Redis stream. Messages between two processes come once and in order, or the peer counts as lost. */
export class Mailbox<In, Out> {
  readonly id = randomBytes(8).toString('hex');
  /** Why the server refuses writes just now. */
  refusal: string | undefined;
  private readonly reader: Redis;
  private readonly peers = new Map<string, Peer<Out>>();
  private readonly timer = setInterval(() => this.heartbeat(), HEARTBEAT_MS);
  private readonly closed = new AbortController();
  private cursor = '0';
  private entries = 0;

  constructor(
    private readonly redis: Redis,
    private readonly listener: MailboxListener<In>,
  ) {
    this.reader = redis.duplicate().on('error', () => {});
    this.heartbeat();
    void this.read();
  }

  isSilent(id: string): boolean {
    return (this.peers.get(id)?.silentBeats ?? 0) >= SILENT_BEATS;
  }

  /** All that is sent to a peer in one turn of the event loop is one entry. */
  send(to: string, message: Out): void {
    const peer = this.peer(to);
    if (peer.outbox.push(message) === 1) setImmediate(() => peer.outbox.length > 0 && this.flush(to, peer));
  }

  /** Resolves once the last messages have left, which is never while the server is away. */
  close(): Promise<unknown> {
    this.closed.abort();
    clearInterval(this.timer);
    this.reader.disconnect();
    for (const [id, peer] of this.peers) if (peer.outbox.length > 0) this.flush(id, peer);
    return this.redis.del(keyOf(this.id)).catch(() => {});
  }

  private peer(id: string): Peer<Out> {
    const peer = this.peers.get(id) ?? { outbox: [], held: [], sent: 0, received: 0, silentBeats: 0, idleBeats: 0 };
    peer.idleBeats = 0;
    this.peers.set(id, peer);
    return peer;
  }

  private flush(to: string, peer: Peer<Out>): void {
    const entry: Entry<Out> = [this.id, ++this.entries, peer.sent, peer.outbox.splice(0)];
    peer.sent = this.entries;
    if (peer.held.length > 0) peer.held.push(entry);
    else this.post(to, peer, entry);
  }

  private post(to: string, peer: Peer<Out>, entry: Entry<Out>): void {
    // Only its owner makes a mailbox, so that none is left without an expiry.
    this.redis.xadd(keyOf(to), 'NOMKSTREAM', '*', '', JSON.stringify(entry)).catch((error) => {
      if (this.noteFailure(error)) peer.held.push(entry);
    });
  }

  /** Says whether the server refused the write. */
  private noteFailure(error: unknown): boolean {
    const refusal = refusalOf(error);
    if (refusal && refusal !== this.refusal) {
      this.refusal = refusal;
      this.listener.refused?.(refusal);
    }
    return refusal !== undefined;
  }

  private noteSuccess(): void {
    if (this.closed.signal.aborted) return;
    for (const [id, peer] of this.peers)
      for (const entry of peer.held.splice(0).sort((a, b) => a[1] - b[1])) this.post(id, peer, entry);
    if (!this.refusal) return;
    this.refusal = undefined;
    // A replica lets it go on reading, but may no longer be the server that is written to.
    this.reader.disconnect(true);
    this.listener.refused?.(undefined);
  }

  private heartbeat(): void {
    const key = keyOf(this.id);
    // By itself, since a server that is out of memory still allows it.
    this.redis.xtrim(key, 'MINID', this.cursor).catch(() => {});
    this.redis
      .multi()
      .xadd(key, '*', '', '')
      .pexpire(key, EXPIRY_MS)
      .exec()
      .then(
        () => this.noteSuccess(),
        (error) => this.noteFailure(error),
      );
    for (const id of new Set(this.listener.peers())) {
      const peer = this.peer(id);
      this.flush(id, peer);
      if (++peer.silentBeats < SILENT_BEATS) continue;
      peer.held = [];
      this.listener.lost(id);
    }
    for (const [id, peer] of this.peers) if (++peer.idleBeats > IDLE_BEATS) this.peers.delete(id);
  }

  private async read(): Promise<void> {
    const { signal } = this.closed;
    while (!signal.aborted) {
      const streams = await this.reader
        .xread('COUNT', 256, 'BLOCK', HEARTBEAT_MS, 'STREAMS', keyOf(this.id), this.cursor)
        .catch(() => sleep(HEARTBEAT_MS / 10, signal));
      for (const [id, [, entry]] of streams?.[0]?.[1] ?? []) {
        this.cursor = id;
        if (entry && !signal.aborted) this.open(JSON.parse(entry));
      }
    }
  }

  /** A client repeats what it sent just before it lost its connection, and a server that crashes may lose some. */
  private open([from, number, previous, messages]: Entry<In>): void {
    const peer = this.peer(from);
    if (number <= peer.received) return;
    if (previous > peer.received) this.listener.lost(from);
    peer.received = number;
    peer.silentBeats = 0;
    for (const message of messages) this.listener.receive(from, message);
  }
}
