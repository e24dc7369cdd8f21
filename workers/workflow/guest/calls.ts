import type { Bridge, Call, Delivery } from '../../../src/contract/script.js';

/** The calls that a script has made of the supervisor. */
export class Calls {
  tokens = 0;
  private count = 0;
  private readonly agentFailures = new WeakSet<object>();
  private readonly open = new Map<number, (delivery: Delivery) => void>();

  constructor(private readonly bridge: Bridge) {}

  make(call: Call): Promise<unknown> {
    // Made now, while the script's line is on the stack.
    const failure = new Error();
    if (call.type === 'agent') this.agentFailures.add(failure);
    this.bridge.call(JSON.stringify(call));
    return new Promise((resolve, reject) => {
      this.open.set(this.count++, ({ value, error }) =>
        error === undefined ? resolve(value) : reject(Object.assign(failure, { message: error })),
      );
    });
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
