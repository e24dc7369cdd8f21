import { createHook } from 'node:async_hooks';
import { setImmediate as nextTick } from 'node:timers/promises';

/** These do nothing by themselves, but live until they are collected. */
const INERT = /^(TickObject|Microtask|FILEHANDLE|DIRHANDLE|DNSCHANNEL|ZLIB|HTTP|BLOBREADER|RANDOMBYTES|HASHREQUEST)/;
const MAX_CLOSING_TURNS = 3;

/** Finds the timers, handles and pending calls that tools leave behind, whether or not they keep the thread alive. */
export class LeakCheck {
  private readonly live = new Set<number>();
  /** This hook slows every promise, so it is on only once a tool has made something that can outlive it. */
  private readonly deaths = createHook({ destroy: (id) => void this.live.delete(id) });
  private hasMadeSomething = false;
  private running = 0;
  private isOurs = false;

  constructor() {
    // Turning a hook on or off costs more than most tools do, so this one stays on.
    createHook({ init: (id, type) => this.made(id, type) }).enable();
  }

  async during<T>(tool: () => Promise<T>): Promise<T> {
    this.running++;
    try {
      return await tool();
    } finally {
      this.running--;
    }
  }

  /** Handles close, and stray rejections surface, only in a later turn of the event loop. */
  async isClear(): Promise<boolean> {
    let turns = 0;
    do {
      this.isOurs = true;
      const turn = nextTick();
      this.isOurs = false;
      await turn;
    } while (this.live.size > 0 && ++turns < MAX_CLOSING_TURNS);
    if (this.live.size > 0) return false;
    if (this.hasMadeSomething) this.deaths.disable();
    this.hasMadeSomething = false;
    return true;
  }

  private made(id: number, type: string): void {
    // Whatever a tool has left live may make more.
    const mayBeTheirs = !this.isOurs && (this.running > 0 || this.hasMadeSomething);
    if (!mayBeTheirs || type === 'PROMISE' || INERT.test(type)) return;
    this.live.add(id);
    if (!this.hasMadeSomething) this.deaths.enable();
    this.hasMadeSomething = true;
  }
}
