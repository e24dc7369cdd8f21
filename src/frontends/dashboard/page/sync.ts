// Keeps the page's state in step with the server and the address bar.

import { batch, computed, effect, type ReadonlySignal, untracked } from '@preact/signals';
import type { ChildrenPage, MergedPage, RunsPage } from '../api.js';
import { go, readAddress } from './address.js';
import { connection, follow, get, pause, persist } from './client.js';
import { fetchAllAgain } from './fetched.js';
import { followLog, log, readLog } from './log.js';
import { sizeOf, Tree } from './model/tree.js';
import * as state from './state.js';

const TICK_MS = 250;
/** A merge leaves no event, so the server has to be asked. */
const MERGED_POLL_MS = 3000;
/** The first is small so that it paints at once. */
const PAGE_SIZES = { first: 200, later: 2000 };

export function sync(): void {
  readAddress();
  addEventListener('popstate', readAddress);
  whileSame(state.runId, (id, signal) => watch(id, signal).catch(giveUp));
  whileSame(state.chosenRow, (row, signal) => {
    log.value = { child: row?.id, events: [], streaming: '' };
    if (row) followLog(row, signal).catch(state.fail);
  });
  whileSame(state.chosenChild, state.dismissError);
  whileSame(mergeNews, async (news, signal) => {
    for (; news && !signal.aborted; await pause(MERGED_POLL_MS)) if (!document.hidden) await readMerged(signal);
  });
  effect(() => {
    const running = connection.value === 'up' && sizeOf(state.counts.value.get('running'));
    document.title = running ? `${running} running · Offshoot` : 'Offshoot';
  });
  effect(() => {
    // What failed while the server was away is old news once it is back.
    if (connection.value === 'up') state.toast.value = undefined;
  });
  setInterval(() => {
    if (!document.hidden && connection.value === 'up') state.now.value = Date.now();
  }, TICK_MS);
}

/** Starts `work` for each value of a signal, and aborts it when the value changes. */
function whileSame<T>(source: ReadonlySignal<T>, work: (value: T, signal: AbortSignal) => unknown): void {
  effect(() => {
    const { value } = source;
    const leaving = new AbortController();
    untracked(() => work(value, leaving.signal));
    return () => leaving.abort();
  });
}

const runWithEdits = computed(() =>
  state.mergeable.value.length > 0 || state.run.value?.merge ? state.runId.value : undefined,
);

/** It changes when what is merged may just have, so that the page need not wait for its next look. */
const mergeNews = computed(() => {
  const { state: runState, merge } = state.run.value ?? {};
  const chosen = state.loaded.value.tree.rows.get(state.chosenChild.value ?? '');
  return runWithEdits.value && [runWithEdits.value, runState, merge?.isUnderWay, merge && chosen?.isOpen].join();
});

/** If git cannot say just now, what it last said stays. */
async function readMerged(signal?: AbortSignal): Promise<void> {
  const id = runWithEdits.value;
  const page = id && (await get<MergedPage>(`runs/${encodeURIComponent(id)}/landed`, signal).catch(() => undefined));
  if (page && id === state.runId.value) state.merges.value = page;
}

export async function loadOlderRuns(): Promise<void> {
  const { runs, next } = await get<RunsPage>(`runs?before=${state.runs.value?.next}`);
  state.runs.value = { runs: [...(state.runs.value?.runs ?? []), ...runs], next };
}

async function watch(id: string | undefined, signal: AbortSignal): Promise<void> {
  const tree = new Tree();
  batch(() => {
    state.loaded.value = { tree, isWhole: false };
    state.run.value = undefined;
    state.merges.value = { landed: [], results: [] };
    state.follows.value = state.chosenChild.value === undefined;
    state.zoom.value = undefined;
  });
  await persist(signal, async () => takeRuns(state.runs.value ?? (await get<RunsPage>('runs', signal))));
  const cursor = id === undefined ? undefined : await load(id, tree, signal);
  await follow(
    id ?? '',
    cursor,
    {
      runs: ({ followed, ...page }) =>
        batch(() => {
          state.hasClosed.value = false;
          state.run.value = followed ?? undefined;
          takeRuns(page);
        }),
      children(children) {
        tree.take(children);
        batch(() => {
          state.now.value = Date.now();
          state.loaded.value = { tree, isWhole: true };
        });
      },
      async closing() {
        await Promise.allSettled([readLog(), readMerged(), fetchAllAgain()]);
        state.hasClosed.value = true;
      },
    },
    signal,
  );
}

/** Gives the cursor from before the first page, so that the stream repeats whatever changed while they came. */
async function load(id: string, tree: Tree, signal: AbortSignal): Promise<number | undefined> {
  let cursor: number | undefined;
  let after: number | null = 0;
  await persist(signal, async () => {
    while (after !== null) {
      const limit = after === 0 ? PAGE_SIZES.first : PAGE_SIZES.later;
      const page: ChildrenPage = await get(`runs/${encodeURIComponent(id)}/list?after=${after}&limit=${limit}`, signal);
      cursor ??= page.cursor;
      after = page.next;
      tree.take(page.children);
      batch(() => {
        state.run.value = page.run;
        state.loaded.value = { tree, isWhole: after === null };
      });
    }
  });
  return cursor;
}

function takeRuns(newest: RunsPage): void {
  const known = state.runs.peek();
  const last = known?.runs.findIndex(({ id }) => id === newest.runs.at(-1)?.id) ?? -1;
  const older = known && last >= 0 && newest.next !== null ? known.runs.slice(last + 1) : [];
  state.runs.value = known && older.length > 0 ? { runs: [...newest.runs, ...older], next: known.next } : newest;
}

function giveUp(error: unknown): void {
  go({}, 'replace');
  state.fail(error);
}
