// Everything that the page knows, and what follows from it.
import { computed, signal } from '@preact/signals';
import type { RunsPage, RunView } from '../api.js';
import type { Row, Status } from './model/row.js';
import { type Range, seriesOf } from './model/series.js';
import { Tree } from './model/tree.js';

const FOLLOWED_ROWS = 30;

export const runs = signal<RunsPage | undefined>(undefined);
/** With none chosen, the page follows the latest run. */
export const chosenRun = signal<string | undefined>(undefined);
export const chosenChild = signal<string | undefined>(undefined);
export const run = signal<RunView | undefined>(undefined);
/** The tree changes in place, so it is wrapped in a new object each time to notify its readers. */
export const loaded = signal({ tree: new Tree(), isWhole: false });

export const search = signal('');
export const statuses = signal<ReadonlySet<Status>>(new Set());
export const collapsed = signal<ReadonlySet<string>>(new Set());
export const zoom = signal<Range | undefined>(undefined);
export const follows = signal(true);
export const now = signal(Date.now());
export const toast = signal<{ text: string; isError: boolean } | undefined>(undefined);

export const runId = computed(() => chosenRun.value ?? runs.value?.runs[0]?.id);
export const isLive = computed(() => run.value?.state === 'running');
export const origin = computed(() => run.value?.createdAt ?? 0);
export const counts = computed(() => loaded.value.tree.counts(isLive.value));

export const lines = computed(() =>
  loaded.value.tree.lines({ search: search.value, statuses: statuses.value, collapsed: collapsed.value }, isLive.value),
);

/** A short list is easier to read standing still. */
export const mayFollow = computed(() => isLive.value && lines.value.length > 100);

export const totals = computed(() => {
  const sum = { tokens: 0, cost: 0, subscriptionCost: 0, estimated: false, lastAt: origin.value };
  for (const { summary, at } of loaded.value.tree.rows.values()) {
    sum.tokens += summary.usage.inputTokens + summary.usage.outputTokens;
    sum.cost += summary.usage.cost;
    sum.subscriptionCost += summary.usage.subscriptionCost ?? 0;
    sum.estimated ||= summary.usage.estimated;
    sum.lastAt = Math.max(sum.lastAt, at);
  }
  return sum;
});

export const lifetime = computed(
  (): Range => ({
    from: origin.value,
    to: Math.max(origin.value + 1, totals.value.lastAt, isLive.value ? now.value : 0),
  }),
);

/** The place in the list of the last running child, while the list follows that; otherwise -1. */
export const front = computed(() =>
  follows.value && mayFollow.value ? lines.value.findLastIndex(({ row }) => row.status(true) === 'running') : -1,
);

/** The timeline's time range. While following, it covers only the newest bars, which would otherwise be too thin. */
export const range = computed((): Range => {
  if (zoom.value || front.value < 0) return zoom.value ?? lifetime.value;
  const { from, to } = lifetime.value;
  const recent = lines.value.slice(Math.max(0, front.value - FOLLOWED_ROWS), front.value + 1);
  const age = to - Math.min(...recent.map(({ row }) => row.summary.startedAt ?? to));
  // In doublings, so that the scale seldom changes.
  return { from: Math.max(from, to - 1000 * 2 ** Math.max(2, Math.ceil(Math.log2(age / 1000)))), to };
});

export const series = computed(() =>
  seriesOf(loaded.value.tree.rows.values(), zoom.value ?? lifetime.value, isLive.value),
);

export const openUntil = (row: Row): number => (row.isOpen && isLive.value ? Math.max(row.at, now.value) : row.at);

export function toggled<T>(set: ReadonlySet<T>, item: T): Set<T> {
  const next = new Set(set);
  if (!next.delete(item)) next.add(item);
  return next;
}

/** Opening a child pins its run, so that a newer one does not take it away. */
export function open(id: string | undefined): void {
  if (id) chosenRun.value = runId.value;
  chosenChild.value = id;
}

export const fail = (error: unknown): void => {
  toast.value = { text: error instanceof Error ? error.message : String(error), isError: true };
};
