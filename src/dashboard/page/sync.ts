// Keeps the page's state in step with the server and the address bar.
import { batch, effect, untracked } from '@preact/signals';
import type { ChildrenPage, RunsPage } from '../api.js';
import { ApiError, follow, get, persist } from './client.js';
import { Tree } from './model/tree.js';
import * as state from './state.js';

const TICK_MS = 250;
/** The first is small so that it paints at once. */
const PAGE_SIZES = { first: 200, later: 2000 };

export function sync(): void {
  readAddress();
  addEventListener('hashchange', () => (readAddress() ? location.reload() : undefined));
  effect(writeAddress);
  effect(() => {
    const id = state.runId.value;
    const leaving = new AbortController();
    untracked(() => watch(id, leaving.signal)).catch(giveUp);
    return () => leaving.abort();
  });
  effect(() => {
    const running = state.counts.value.get('running');
    document.title = running ? `${running} running · Offshoot` : 'Offshoot';
  });
  setInterval(() => {
    if (!document.hidden) state.now.value = Date.now();
  }, TICK_MS);
}

export async function loadOlderRuns(): Promise<void> {
  const { runs, next } = await get<RunsPage>(`runs?before=${state.runs.value?.next}`);
  state.runs.value = { runs: [...(state.runs.value?.runs ?? []), ...runs], next };
}

function readAddress(): boolean {
  const address = new URLSearchParams(location.hash.slice(1));
  const token = address.get('token');
  if (token) localStorage.setItem('token', token);
  batch(() => {
    state.chosenRun.value = address.get('run') ?? undefined;
    state.chosenChild.value = address.get('child') ?? undefined;
  });
  return token !== null;
}

/** Without the token, so that it is in no screenshot or bookmark. */
function writeAddress(): void {
  const [run, child] = [state.chosenRun.value, state.chosenChild.value];
  history.replaceState(null, '', run ? `#${new URLSearchParams({ run, ...(child && { child }) })}` : '/');
}

async function watch(id: string | undefined, signal: AbortSignal): Promise<void> {
  const tree = new Tree();
  batch(() => {
    state.loaded.value = { tree, isWhole: false };
    state.run.value = state.runs.value?.runs.find((run) => run.id === id);
    state.statuses.value = new Set();
    state.search.value = '';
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
  if (error instanceof ApiError && error.status === 401) return;
  state.fail(error);
  state.chosenRun.value = state.chosenChild.value = undefined;
}
