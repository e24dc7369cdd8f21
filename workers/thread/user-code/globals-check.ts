// Not the global one, since reading that would start a check.
import process from 'node:process';

/** The objects that tools are known to patch. Each one more costs every step, so this is not all of the built-ins. */
const WATCHED = [globalThis, process, console, Error, Date, Math, JSON, Object.prototype];

/**
 * Tells whether a child's calls have changed what all code in the thread shares. Such a change is never undone: the
 * library that made it would still count on it, and a function cannot follow its child to another thread.
 */
export class GlobalsCheck {
  private accepted: unknown[] = [];

  /** Node loads many globals on first use, and its `fetch` then adds one. Neither is the child's doing. */
  constructor() {
    for (const [name, { get, configurable, enumerable }] of Object.entries(
      Object.getOwnPropertyDescriptors(globalThis),
    )) {
      if (!get || !configurable) continue;
      const set = (value: unknown): void =>
        void Object.defineProperty(globalThis, name, { value, writable: true, configurable, enumerable });
      const load = (): unknown => {
        this.excuse(() => set(get.call(globalThis)));
        return Reflect.get(globalThis, name);
      };
      Object.defineProperty(globalThis, name, { get: load, set });
    }
    const { fetch } = globalThis;
    globalThis.fetch = (...args) => {
      // It comes from the same module as `fetch`.
      void globalThis.Headers;
      return fetch(...args);
    };
  }

  get isUnchanged(): boolean {
    const now = sharedState();
    return now.length === this.accepted.length && now.every((value, at) => Object.is(value, this.accepted[at]));
  }

  /** Takes things as they are now for what every child starts from. */
  accept(): void {
    this.accepted = sharedState();
  }

  private excuse(change: () => void): void {
    const wasUnchanged = this.isUnchanged;
    change();
    if (wasUnchanged) this.accept();
  }
}

function sharedState(): unknown[] {
  const { exitCode, stdout, stderr } = process;
  const state: unknown[] = [exitCode, stdout.write, stderr.write, process.hasUncaughtExceptionCaptureCallback()];
  for (const event of process.eventNames()) state.push(event, ...process.rawListeners(event));
  for (const object of WATCHED) {
    for (const key of Reflect.ownKeys(object)) {
      const { value, get = value } = Reflect.getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
      // Libraries put a property back by assigning it, even if it was not there.
      if (get !== undefined) state.push(key, get);
    }
  }
  return state;
}
