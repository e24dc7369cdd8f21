import { setImmediate as nextTick } from 'node:timers/promises';
import type { Slots } from '../../scheduler/slots.js';
import { onAbort, unlessAborted } from '../../util/abort.js';
import type { Changes } from '../../util/deferred.js';
import type { RunState } from '../child/run-state.js';

export const TASKS_PER_TICK = 128;

/** Something that may keep the next task from starting. */
export interface Limit {
  hasRoom(): boolean;
  /** Notified when `hasRoom` may have changed. */
  changes: Pick<Changes, 'next'>;
}

export interface Source<Item> {
  items: Iterable<Item> | AsyncIterable<Item>;
  /** An item that has been read cannot be put back, as from a user's queue. So none is read until there is room for it. */
  isConsumed?: boolean;
  start(item: Item): unknown;
  limits: Limit[];
  signal: AbortSignal;
}

/**
 * Starts a run's work only a little faster than slots come free, so that the rest takes no memory or stays in its source.
 * Stored runs, `fanOut` and workflows are all fed by this. It rejects with what the source throws.
 */
export async function feed<Item>(run: RunState, source: Source<Item>): Promise<void> {
  const { items, isConsumed, start, limits, signal } = source;
  const full = (): Limit | undefined => (signal.aborted ? undefined : limits.find((limit) => !limit.hasRoom()));
  const waitForRoom = async (): Promise<void> => {
    for (let limit = full(); limit; limit = full()) await unlessAborted(limit.changes.next(), signal);
  };
  const endWork = run.beginWork();
  // A source may be stuck in a read, and the run is not at work for that.
  const forget = onAbort(signal, endWork);
  let started = 0;
  try {
    for await (const item of items) {
      if (!isConsumed) await waitForRoom();
      if (signal.aborted) return;
      await start(item);
      if (++started % TASKS_PER_TICK === 0) await nextTick();
      if (isConsumed) await waitForRoom();
      if (signal.aborted) return;
    }
  } finally {
    forget();
    if (!signal.aborted) endWork();
  }
}

/** What holds back a run's top-level tasks: a long queue, and a cap that the tasks which have begun may use up. */
export const limitsOnTasks = (run: RunState, slots: Slots): Limit[] => [
  { hasRoom: () => slots.hasRoom(run), changes: slots.changes },
  { hasRoom: () => run.begun.hasRoom, changes: run.changes },
];
