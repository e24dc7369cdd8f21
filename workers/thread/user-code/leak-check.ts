import { createHook } from 'node:async_hooks';
import { setImmediate as nextTick } from 'node:timers/promises';
import { runInThisContext } from 'node:vm';

/** Node's timers, as far as we look into them. */
interface Timer extends NodeJS.Timeout {
  _destroyed: boolean;
  _repeat: number | null;
  _onTimeout: (...args: unknown[]) => void;
}

/** As `process.getActiveResourcesInfo` names the calls that have yet to call back. */
const PENDING_CALL = /Req|Immediate/;
const MAX_HANDLES = 256;
const MAX_CLOSING_TURNS = 3;
const TIMER_INSIDES = /^node:(internal\/)?(timers|async_hooks)/;
const LIBRARY = /^node:|[\\/]node_modules[\\/]/;
const HOUSEKEEPING_MS = 1000;

/**
 * Tells what a child's calls have left behind from what belongs to the tools module. The module's are its connections
 * and other handles, the timers that libraries set, and one unreferenced interval for each line that sets one. Any
 * other timer of the user's code, and any call that is still pending, is the child's.
 */
export class LeakCheck {
  /** The timers that the user's code has set in a call, with the place that set each. */
  private readonly timers = new Map<Timer, string>();
  private readonly housekeeping = new Map<string, Timer>();
  /** Saves looking at the stack each time that `fetch` sets the same timer. */
  private readonly libraryCallbacks = new WeakSet<object>();

  constructor(isInCall: () => boolean) {
    const init = (_id: number, type: string, _trigger: number, resource: object): void => {
      const timer = resource as Timer;
      if (type !== 'Timeout' || !isInCall() || this.libraryCallbacks.has(timer._onTimeout)) return;
      const place = usersPlace(init);
      if (place) this.timers.set(timer, place);
      else this.libraryCallbacks.add(timer._onTimeout);
    };
    // Turning a hook on or off costs more than most tools do, so this one stays on.
    createHook({ init }).enable();
  }

  /** Calls end, and stray rejections surface, only in a later turn of the event loop. */
  async isClear(): Promise<boolean> {
    for (let turn = 0; turn < MAX_CLOSING_TURNS; turn++) {
      await nextTick();
      for (const [timer, place] of this.timers)
        if (timer._destroyed || this.adopt(timer, place)) this.timers.delete(timer);
      const active = process.getActiveResourcesInfo();
      if (this.timers.size > 0 || active.length > MAX_HANDLES) return false;
      if (!active.some((type) => PENDING_CALL.test(type))) return true;
    }
    return false;
  }

  /** Such an interval will run beside other children, so a tick that fails or takes too long is its last. */
  private adopt(timer: Timer, place: string): boolean {
    if (timer._repeat === null || timer.hasRef() || this.housekeeping.get(place)?._destroyed === false) return false;
    this.housekeeping.set(place, timer);
    const tick = timer._onTimeout;
    timer._onTimeout = (...args) => {
      try {
        Reflect.set(globalThis, TICK, () => tick.apply(timer, args));
        runInThisContext(`${TICK}()`, { timeout: HOUSEKEEPING_MS });
      } catch (error) {
        clearInterval(timer);
        throw error;
      } finally {
        Reflect.deleteProperty(globalThis, TICK);
      }
    };
    return true;
  }
}

const TICK = 'offshootTick';

/** Where the timer that is being made was asked for, unless that is in a library. */
function usersPlace(hook: (...args: never[]) => void): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_: Error, frames: NodeJS.CallSite[]) => frames, stackTraceLimit: 10 });
  const trace = { stack: [] as NodeJS.CallSite[] };
  Error.captureStackTrace(trace, hook);
  const caller = trace.stack.find((frame) => frame.getFileName() && !TIMER_INSIDES.test(frame.getFileName() ?? ''));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const file = caller?.getFileName() ?? '';
  return LIBRARY.test(file) ? undefined : `${file}:${caller?.getLineNumber()}`;
}
