import type { Bridge, Call, Delivery } from '../../../src/contract/script.js';

/** The calls that a script has made of the supervisor. */
export class Calls {
  tokens = 0;
  private count = 0;
  /** The agents and merges that have no outcome yet. */
  private unsettled = 0;
  /** The script has raced promises, and so may mean to leave the losers behind. */
  private hasRaced = false;
  private readonly agentFailures = new WeakSet<object>();
  private readonly open = new Map<number, (delivery: Delivery) => void>();

  constructor(private readonly bridge: Bridge) {}

  make(call: Call): Promise<unknown> {
    // Made now, while the script's line is on the stack.
    const failure = new Error();
    if (call.type === 'agent') this.agentFailures.add(failure);
    this.bridge.call(JSON.stringify(call));
    const isWork = call.type === 'agent' || call.type === 'merge';
    if (isWork) this.unsettled++;
    return new Promise((resolve, reject) => {
      this.open.set(this.count++, ({ value, error }) => {
        if (isWork) this.unsettled--;
        if (error === undefined) resolve(value);
        else reject(Object.assign(failure, { message: error }));
      });
    });
  }

  /** `Promise.all` leaves the rest behind too, once one of its promises rejects. */
  watchRaces(): void {
    const { race, any, all } = Promise;
    const raced = (): void => {
      this.hasRaced = true;
    };
    const watching =
      (combine: (values: Iterable<unknown>) => Promise<unknown>, onValue?: () => void) =>
      (values: Iterable<unknown>): Promise<unknown> => {
        const combined = combine.call(Promise, values);
        combined.then(onValue, raced);
        return combined;
      };
    Object.assign(Promise, { race: watching(race, raced), any: watching(any, raced), all: watching(all) });
  }

  /** For when the script returns. What it has not waited for is stopped, so its value cannot be what its author meant. */
  requireAwaited(): void {
    const { unsettled } = this;
    if (unsettled === 0) return;
    const left = `It returned before ${unsettled} of its agents or merges had ended`;
    if (this.hasRaced) this.bridge.note(`${left}, so those were stopped.`);
    else throw `${left}, since it did not await them. Use await, with parallel() or Promise.all() for several.`;
  }

  /** The supervisor tells of those itself. */
  isAgentFailure(error: unknown): boolean {
    return this.agentFailures.has(error as object);
  }

  settle(delivery: Delivery): void {
    this.tokens += delivery.tokens ?? 0;
    this.open.get(delivery.call)?.(delivery);
    this.open.delete(delivery.call);
  }

  timers(dropped: (where: string, error: unknown) => void): object {
    const set = new Set<number>();
    return {
      setTimeout: (callback: (...values: unknown[]) => void, ms: unknown, ...values: unknown[]): number => {
        const id = this.count + 1;
        set.add(id);
        void this.make({ type: 'timer', ms: Number(ms) || 0 })
          .then(() => set.delete(id) && callback(...values))
          .catch((error) => dropped('a timer', error));
        return id;
      },
      clearTimeout: (id: number): void => void set.delete(id),
    };
  }
}
