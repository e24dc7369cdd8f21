import { deferred } from '../../../src/util/deferred.js';
import type { FromThread, PoolTask } from '../../thread/protocol.js';

/** A trip takes a moment. One that takes this long is on a thread that a tools module has blocked. */
const BLOCKED_MS = 2000;

export interface RunningTask<Result = FromThread[]> {
  result: Promise<Result>;
  isQueued(): boolean;
  /** Ends the task's thread or, if it has none yet, takes it out of the queue. */
  cancel(): void;
}

/** Runs tasks on one thread, each after the other. The list may grow until the trip leaves the queue. */
export type Send = (tasks: PoolTask[]) => RunningTask<FromThread[][]>;

class Trip {
  readonly tasks: PoolTask[] = [];
  readonly outcomes = deferred<FromThread[][]>();
  sent: RunningTask<FromThread[][]> | undefined;
  cancelled = 0;

  get isQueued(): boolean {
    return this.sent?.isQueued() ?? true;
  }

  get isWanted(): boolean {
    return this.cancelled < this.tasks.length;
  }

  depart(send: Send): void {
    if (!this.isWanted) return;
    const sent = send(this.tasks);
    this.sent = sent;
    let wasAway = false;
    // Cancelling it fails it, and so each task goes again by itself.
    const watch = setInterval(() => {
      if (!this.isWanted) clearInterval(watch);
      else if (wasAway) sent.cancel();
      wasAway = !sent.isQueued();
    }, BLOCKED_MS);
    void sent.result.then(this.outcomes.resolve, this.outcomes.reject).then(() => clearInterval(watch));
  }
}

export function alone(send: Send, task: PoolTask): RunningTask {
  const { result, ...sent } = send([task]);
  return { result: result.then(([outcome = []]) => outcome), ...sent };
}

/** Waking a thread costs far more than a loop that runs no tool. So those go together, and take their turns there. */
export class SharedTrips {
  private trip: Trip | undefined;

  constructor(
    private readonly send: Send,
    private readonly soon: (depart: () => void) => void,
  ) {}

  join(task: PoolTask): RunningTask {
    const trip = this.trip?.isQueued && this.trip.isWanted ? this.trip : this.open();
    const place = trip.tasks.push(task) - 1;
    let again: RunningTask | undefined;
    let isCancelled = false;
    return {
      result: trip.outcomes.promise.then(
        (outcomes) => outcomes[place] ?? [],
        (error) => {
          if (isCancelled) throw error;
          // It has changed nothing, and must not fail for another's sake.
          again = alone(this.send, task);
          return again.result;
        },
      ),
      isQueued: () => again?.isQueued() ?? trip.isQueued,
      cancel() {
        isCancelled = true;
        if (again) again.cancel();
        else if (++trip.cancelled === trip.tasks.length) trip.sent?.cancel();
      },
    };
  }

  private open(): Trip {
    const trip = new Trip();
    this.soon(() => trip.depart(this.send));
    this.trip = trip;
    return trip;
  }
}
