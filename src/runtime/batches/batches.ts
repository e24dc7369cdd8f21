import { BatchError } from '../../contract/batch.js';
import { invalid } from '../../contract/errors.js';
import { backoff } from '../../scheduler/backoff.js';
import type { Slots } from '../../scheduler/slots.js';
import { hasRequests, settledRequests } from '../../store/batches.js';
import { sleep } from '../../util/abort.js';
import type { RunState } from '../child/run-state.js';
import { feed } from '../tree/feed.js';
import type { Awaited } from '../waits/waits.js';
import { type DeliveryParts, deliver } from './delivery.js';
import { isPassing, Sender, type SenderParts } from './sender.js';

const LOOK_MS = 100;
/** How often a vendor may fail in a row before a kill stops waiting for it. */
const FAILURES_AT_A_KILL = 3;

interface BatchesParts extends SenderParts, DeliveryParts {
  slots: Slots;
  maxWait: number;
  /** For a run whose vendor cannot be reached. Its batches can still be collected later. */
  pause(run: RunState, why: string): void;
}

interface Trouble {
  error: BatchError;
  count: number;
  since: number;
}

/** Sends runs' requests to their vendors, and gives each child its outcome. */
export class Batches {
  private readonly senders = new WeakMap<RunState, Sender>();
  private readonly troubles = new Map<RunState, Trouble>();

  constructor(private readonly parts: BatchesParts) {}

  /** The vendors' side, and the children's. */
  readonly awaited: Awaited[] = [
    { isAwaitedIn: (run) => this.isAwaitedIn(run), look: (run, signal) => this.send(run, signal) },
    { isAwaitedIn: (run) => this.isAwaitedIn(run), look: (run, signal) => this.deliver(run, signal) },
  ];

  holdups(): string[] {
    return [...this.troubles].flatMap(([run, { error }]) =>
      run.isAtWork ? `A batch API is failing: ${error.message}` : [],
    );
  }

  /** For a run that has been killed and is being watched. It gives the error if its batches could not all be counted. */
  async cancelled(run: RunState): Promise<Error | undefined> {
    const { store, lifecycle } = this.parts;
    for (; (await store.flushed()) && hasRequests(store.read, run.id); await sleep(LOOK_MS, lifecycle.draining)) {
      lifecycle.draining.throwIfAborted();
      const trouble = this.troubles.get(run);
      if (trouble && this.isHopeless(run, trouble)) {
        return invalid(
          `The run's children are killed, but a batch could not be cancelled or counted: ${trouble.error.message} Kill the run again to finish that.`,
        );
      }
    }
    return undefined;
  }

  /** A run that is resumed or killed tries its vendor afresh. */
  forgetTrouble(run: RunState): void {
    this.troubles.delete(run);
  }

  private isAwaitedIn(run: RunState): boolean {
    const trouble = this.troubles.get(run);
    if (hasRequests(this.parts.store.read, run.id)) return !(trouble && this.isHopeless(run, trouble));
    this.senders.get(run)?.release();
    return false;
  }

  private async send(run: RunState, signal: AbortSignal): Promise<void> {
    const { clock, pause } = this.parts;
    const sender = this.senders.get(run) ?? new Sender(run, this.parts);
    this.senders.set(run, sender);
    try {
      await sender.step(signal);
      this.troubles.delete(run);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof BatchError)) throw error;
      const { count = 0, since = clock.monotonic() } = this.troubles.get(run) ?? {};
      const trouble = { error, count: count + 1, since };
      this.troubles.set(run, trouble);
      if (this.isHopeless(run, trouble)) pause(run, `Its batches cannot go on: ${error.message}`);
      else await sleep(backoff(count), signal, clock);
    }
  }

  private isHopeless({ record }: RunState, { error, count, since }: Trouble): boolean {
    const { clock, maxWait } = this.parts;
    if (!isPassing(error)) return true;
    return record.status === 'killed' ? count >= FAILURES_AT_A_KILL : clock.monotonic() - since >= maxWait;
  }

  private async deliver(run: RunState, signal: AbortSignal): Promise<void> {
    const { store, trees, slots } = this.parts;
    // A step outside the batches, such as a summary, keeps its slot while it waits for what they have reserved.
    const isBlocked = (): boolean => run.allowances.some(({ waiting }) => waiting.size > 0);
    const changes = { next: () => Promise.race([slots.changes.next(), sleep(LOOK_MS)]) };
    await feed(run, {
      items: settledRequests(store.read, run.id),
      start: (settled) => trees.with(settled.request.child, (child) => deliver(child, settled, this.parts)),
      limits: [
        {
          hasRoom: () => slots.hasRoom(run) || isBlocked(),
          changes: run.allowances.length > 0 ? changes : slots.changes,
        },
      ],
      signal,
    });
  }
}
