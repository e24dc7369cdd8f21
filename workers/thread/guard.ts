import { createHook } from 'node:async_hooks';
import { setImmediate as nextTick } from 'node:timers/promises';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { type FromThread, MB } from '../protocol.js';

const HEARTBEAT_MS = 50;
const MAX_PRINTED_CHARS = 300_000;

/** These do nothing by themselves, but live until they are collected. */
const INERT = /^(TickObject|Microtask|FILEHANDLE|DIRHANDLE|DNSCHANNEL|ZLIB|HTTP|BLOBREADER|RANDOMBYTES|HASHREQUEST)/;

/** Keeps what the user's tools do to the child that called them. A thread that loads no such tool needs none. */
export class Guard {
  /** Timers, handles and pending calls, whether or not they would keep the thread alive. */
  private readonly live = new Set<number>();
  /** This hook slows every promise, so it is on only once a tool has made something that can outlive it. */
  private readonly deaths = createHook({ destroy: (id) => void this.live.delete(id) });
  private running = 0;
  private bytes = 0;
  private heartbeat: NodeJS.Timeout | undefined;
  private isOurs = false;
  private limit = 0;
  private printed = 0;

  constructor(private readonly post: (message: FromThread) => void) {
    // Turning a hook on or off costs more than most tools do, so this one stays on.
    createHook({ init: (id, type) => this.born(id, type) }).enable();
    for (const stream of [process.stdout, process.stderr]) {
      stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
        this.print(chunk);
        const callback = rest.at(-1);
        if (typeof callback === 'function') process.nextTick(callback);
        return true;
      };
    }
    // A tool that signals its own process means itself, not the other children that share that process.
    const kill = process.kill.bind(process);
    process.kill = (pid, signal) => {
      if (pid !== process.pid || signal === 0) return kill(pid, signal);
      this.post({
        type: 'done',
        clean: false,
        end: { type: 'crashed', cause: `A tool sent ${signal ?? 'SIGTERM'} to its own process; fix the tool.` },
      });
      return process.exit(1);
    };
  }

  /** Whether it can be seen, with no wait, that the child has left nothing behind. */
  get isUntouched(): boolean {
    return !this.heartbeat && this.live.size === 0 && this.bytes < Math.max(this.limit / 4, 32 * MB);
  }

  /** A child begins. */
  reset(): void {
    this.printed = 0;
  }

  /** Called around each of the user's tools. */
  enter(memoryMb: number): void {
    this.limit = memoryMb * MB;
    this.running++;
  }

  leave(): void {
    this.running--;
    this.weigh(false);
  }

  /** Says whether the child has left nothing behind that could touch the next one. */
  async release(): Promise<boolean> {
    if (this.heartbeat) {
      clearInterval(this.heartbeat);
      // Handles close, and stray rejections surface, only in a later turn of the event loop.
      let turns = 0;
      do await this.ours(nextTick);
      while (this.live.size > 0 && ++turns < 3);
      this.heartbeat = undefined;
      this.deaths.disable();
    }
    return this.isUntouched;
  }

  private born(id: number, type: string): void {
    // Whatever a tool has left live may make more.
    const mayBeTheirs = !this.isOurs && (this.running > 0 || this.heartbeat);
    if (!mayBeTheirs || type === 'PROMISE' || INERT.test(type)) return;
    this.live.add(id);
    if (this.heartbeat) return;
    this.deaths.enable();
    this.heartbeat = this.ours(() => setInterval(() => this.weigh(true), HEARTBEAT_MS));
  }

  /** The heap has a limit of its own, but Buffers do not. Garbage is not held against a child. */
  private weigh(isHeartbeat: boolean): void {
    this.bytes = memoryInUse();
    // Buffers are freed by the collection after the one that finds them dead.
    for (let round = 0; round < 2 && this.bytes > this.limit; round++) {
      collectGarbage();
      this.bytes = memoryInUse();
    }
    if (isHeartbeat || this.bytes > this.limit) this.post({ type: 'memory', bytes: this.bytes });
  }

  private ours<T>(make: () => T): T {
    this.isOurs = true;
    const made = make();
    this.isOurs = false;
    return made;
  }

  private print(chunk: string | Uint8Array): void {
    if (this.printed > MAX_PRINTED_CHARS) return;
    const part = chunk.slice(0, MAX_PRINTED_CHARS);
    this.printed += part.length;
    this.post({ type: 'event', event: { type: 'print', text: Buffer.from(part).toString() } });
  }
}

/** The flag is set only now, since any flag slows a host's start. */
function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
}

function memoryInUse(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}
