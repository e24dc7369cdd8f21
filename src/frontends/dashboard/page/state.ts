// Everything that the page knows, and what follows from it.

import { computed, signal } from '@preact/signals';
import type { MergedChild, MergeResult } from '../../../contract/merge.js';
import { messageOf } from '../../../util/errors.js';
import type { MergedPage, RunDetails, RunsPage } from '../api.js';
import { type Address, address, go } from './address.js';
import { phasesOf } from './model/phases.js';
import type { Row, Status } from './model/row.js';
import { peakOf, type Range, seriesOf } from './model/series.js';
import { Tree } from './model/tree.js';
import { waitOf } from './model/waits.js';

const FOLLOWED_ROWS = 30;

export const runs = signal<RunsPage | undefined>(undefined);
export const run = signal<RunDetails | undefined>(undefined);
/** The tree changes in place, so it is wrapped in a new object each time to notify its readers. */
export const loaded = signal({ tree: new Tree(), isWhole: false });
export const merges = signal<MergedPage>({ landed: [], results: [] });
/** The server said that it was closing, and sent all that it had. */
export const hasClosed = signal(false);

export const collapsed = signal<ReadonlySet<string>>(new Set());
export const zoom = signal<Range | undefined>(undefined);
export const follows = signal(true);
export const now = signal(Date.now());
export const toast = signal<{ text: string; isError: boolean } | undefined>(undefined);

/** With none chosen, the page follows the latest run. */
export const runId = computed(() => address.value.run ?? runs.value?.runs[0]?.id);
export const chosenChild = computed(() => address.value.child);
export const chosenRow = computed(() => loaded.value.tree.rows.get(chosenChild.value ?? ''));
export const chosenTab = computed(() => address.value.tab);
export const view = computed(() => {
  const views = run.value?.views ?? [];
  return views.find((name) => name === address.value.view) ?? views[0];
});
export const chosenPhase = computed(() => address.value.phase);
export const search = computed(() => address.value.search ?? '');
export const mergedFilter = computed(() => address.value.merged);
/** A figure's name, for the highest first, or with a minus before it for the lowest. */
export const sort = computed(() => address.value.sort);
const statusList = computed(() => address.value.status);
export const statuses = computed(() => new Set(statusList.value ? (statusList.value.split(',') as Status[]) : []));

export const isLive = computed(() => run.value?.state === 'running');
export const origin = computed(() => run.value?.createdAt ?? 0);
export const counts = computed(() => loaded.value.tree.counts(isLive.value));
export const phases = computed(() => phasesOf(loaded.value.tree.rows.values(), isLive.value));

export const peak = computed(() => peakOf(loaded.value.tree.rows.values(), isLive.value));
export const waitsFor = (row: Row): string | undefined => run.value && waitOf(row, loaded.value.tree.rows, run.value);

/** Each is under the id of its child, and under that of its mender. */
const byChild = <T extends { id: string; mender?: string }>(all: T[]): ReadonlyMap<string | undefined, T> =>
  new Map(all.flatMap((each) => [each.id, each.mender ?? each.id].map((id): [string, T] => [id, each])));
export const merged = computed(() => byChild<MergedChild>(merges.value.landed));
export const mergeResults = computed(() => byChild(merges.value.results));

/** What a merge said of a child that completed, if it left that out. */
export function leftOut({ id, summary }: Row): MergeResult | undefined {
  const result = mergeResults.value.get(id);
  const isLeftOut = result?.id === id && result.status !== 'merged' && !merged.value.has(id);
  return isLeftOut && summary.stopReason === 'completed' ? result : undefined;
}

const rowsThat = (test: (row: Row) => boolean): Row[] => [...loaded.value.tree.rows.values()].filter(test);
/** A child's edits are merged as part of its parent's, if that has any. */
export const isMergeable = (row: Row): boolean => (row.hasEdits && !row.parent?.hasEdits) || leftOut(row) !== undefined;
export const mergeable = computed(() => rowsThat(isMergeable));
export const continuable = computed(() => rowsThat((row) => row.takesMessages));

/** What the list shows of each row, and sorts it by. */
export const FIGURES = {
  tokens: (row: Row): number => row.total.tokens,
  cost: (row: Row): number => row.total.cost,
  time: (row: Row): number => row.elapsed(openUntil(row)),
};

const sorted = computed(() => {
  const { tree } = loaded.value;
  const [, minus, name] = /^(-?)(tokens|cost|time)$/.exec(sort.value ?? '') ?? [];
  const figure = name ? FIGURES[name as keyof typeof FIGURES] : undefined;
  tree.sort(figure && (minus ? figure : (row) => -figure(row)));
  return { tree };
});

export const lines = computed(() => {
  const tests: ((row: Row) => boolean)[] = [];
  const phase = chosenPhase.value;
  if (phase) tests.push((row) => row.phase === phase);
  if (mergedFilter.value) {
    const [ids, isWanted] = [merged.value, mergedFilter.value === 'yes'];
    tests.push((row) => isMergeable(row) && ids.has(row.id) === isWanted);
  }
  const filter = { search: search.value, statuses: statuses.value, tests, collapsed: collapsed.value };
  return sorted.value.tree.lines(filter, isLive.value);
});

/** A short list is easier to read standing still, and a sorted one has no front to follow. */
export const mayFollow = computed(() => isLive.value && !sort.value && lines.value.length > 100);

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

/** Changes the view. That pins its run, so that a newer one does not take it away. */
export const show = (changes: Address, how?: 'push' | 'replace'): void =>
  go({ ...address.value, run: runId.value, ...changes }, how);

export function open(child: string | undefined, how?: 'push' | 'replace'): void {
  if (child !== chosenChild.value) show({ child }, how);
}

export const say = (text: string): void => {
  toast.value = { text, isError: false };
};

/** An error is old news once the user has gone on to something else. */
export const dismissError = (): void => {
  if (toast.peek()?.isError) toast.value = undefined;
};

export const fail = (error: unknown): void => {
  toast.value = { text: messageOf(error), isError: true };
};
