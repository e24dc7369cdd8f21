// The open child's log.
import { signal } from '@preact/signals';
import type { LoggedEvent } from '../../../contract/log.js';
import type { HistoryPage } from '../api.js';
import { get, pause, persist } from './client.js';
import type { Row } from './model/row.js';
import { isLive } from './state.js';

const POLL_MS = 150;

interface Log {
  child?: string;
  events: LoggedEvent[];
  streaming: string;
}

export const log = signal<Log>({ events: [], streaming: '' });

/** The server is asked only while the child runs, or when the stream tells of it. */
export function followLog(row: Row, signal: AbortSignal): Promise<void> {
  return persist(signal, async () => {
    for (let version = -1; !signal.aborted; await pause(POLL_MS)) {
      const isWatched = row.status(isLive.value) === 'running' && !document.hidden;
      if (version === row.version && !isWatched && !log.value.streaming) continue;
      version = row.version;
      await readLog(signal);
    }
  });
}

/** Reads what is new. Two calls may overlap: an answer is dropped if the log has changed since it was asked for. */
export async function readLog(signal?: AbortSignal): Promise<void> {
  for (let isWhole = false; !isWhole && log.value.child; ) {
    const before = log.value;
    const { child, events, streaming } = before;
    const page = await get<HistoryPage>(`children/${child}/history?from=${events.length}`, signal);
    if (log.value !== before) continue;
    isWhole = page.next === null;
    const hasNews = page.events.length > 0;
    // A step's streamed text is gone a moment before its reply is stored, so it is kept on screen until then.
    const shown = page.streaming || (!hasNews && page.child.state === 'running' ? streaming : '');
    if (hasNews || shown !== streaming)
      log.value = { child, events: hasNews ? [...events, ...page.events] : events, streaming: shown };
  }
}
