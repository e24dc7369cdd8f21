import type { SubagentStopReason } from '../contract/result.js';
import type { Amount } from '../contract/usage.js';
import { onAbort } from '../util/abort.js';
import type { Allowance } from './allowance.js';

/** Until one has completed, a task is taken to need this many times what it has come to so far. */
const UNKNOWN_NEED = 4;
/** The same for a task that has already passed what the others needed. */
const OVERDUE_NEED = 1.25;

/** A task's place in the order in which its run's tasks began. */
export interface Place {
  /** Gives nothing if the task may spend `next` now. Otherwise it resolves once it may, or `signal` has aborted. */
  waitToSpend(next: Amount, signal: AbortSignal): Promise<void> | undefined;
  /** With no reason, the task is suspended. */
  leave(stopReason: SubagentStopReason | undefined): void;
}

interface Spender {
  spent(): Amount;
  /** What it will have spent after the step that it last asked for. */
  reach: Amount;
  wake: (() => void) | undefined;
}

/**
 * Has a run's money buy finished tasks. A task goes on only while the run's caps have enough left to finish it and all
 * that began before it. The earliest always goes on.
 */
export class BegunTasks {
  private readonly tasks = new Set<Spender>();
  private readonly completed = { count: 0, tokens: 0, cost: 0 };
  private waiting = 0;
  /** What each cap had left when it could not pay for a task's step. Until that changes, waiting gains nothing. */
  private readonly leftAtRefusal = new WeakMap<Allowance, number>();

  constructor(
    private readonly caps: () => readonly Allowance[],
    /** Called when `hasRoom` may have changed. */
    private readonly onChange: () => void,
  ) {}

  /** Whether it is worth loading another task. */
  get hasRoom(): boolean {
    return this.waiting === 0;
  }

  get holdup(): string | undefined {
    const cap = this.waiting > 0 && this.walk(() => false);
    return cap ? `${cap.title} may not pay for all tasks, so the rest wait for those that have begun` : undefined;
  }

  join(spent: () => Amount): Place {
    const task: Spender = { spent, reach: spent(), wake: undefined };
    this.tasks.add(task);
    let before = task.reach;
    return {
      waitToSpend: (next, signal) => {
        if (this.caps().length === 0 || signal.aborted) return undefined;
        before = spent();
        task.reach = { tokens: before.tokens + next.tokens, cost: before.cost + next.cost };
        return this.walk((each) => each === task) && this.wait(task, signal);
      },
      leave: (stopReason) => {
        const { tokens, cost } = spent();
        if (stopReason === 'completed') {
          this.completed.count++;
          this.completed.tokens += tokens;
          this.completed.cost += cost;
        } else if (stopReason?.endsWith('-budget') && tokens === before.tokens) {
          for (const cap of this.caps()) this.leftAtRefusal.set(cap, cap.limit - cap.spent);
        }
        this.tasks.delete(task);
        this.admit();
      },
    };
  }

  /** Wakes the tasks that now have room. */
  admit(): void {
    if (this.waiting > 0) this.walk(({ wake }) => void wake?.());
  }

  private wait(task: Spender, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.waiting++;
      task.wake = () => {
        task.wake = undefined;
        this.waiting--;
        forget();
        resolve();
        this.onChange();
      };
      const forget = onAbort(signal, task.wake);
    });
  }

  /** Visits the tasks that may go on, until `isLast` says so. If a cap ends the walk first, it gives that cap. */
  private walk(isLast: (task: Spender) => boolean | undefined): Allowance | undefined {
    const caps = this.caps()
      .map((cap) => ({ cap, left: cap.limit - cap.spent }))
      .filter(({ cap, left }) => left > 0 && left !== this.leftAtRefusal.get(cap));
    let isFirst = true;
    for (const task of this.tasks) {
      for (const each of caps) {
        each.left -= this.stillNeeds(task, each.cap.unit);
        if (each.left < 0 && !isFirst) return each.cap;
      }
      if (isLast(task)) break;
      isFirst = false;
    }
    return undefined;
  }

  private stillNeeds(task: Spender, unit: keyof Amount): number {
    const { count, [unit]: total } = this.completed;
    const spent = task.spent()[unit];
    const reach = Math.max(spent, task.reach[unit]);
    if (count === 0) return UNKNOWN_NEED * reach - spent;
    return (reach <= total / count ? total / count : OVERDUE_NEED * reach) - spent;
  }
}
