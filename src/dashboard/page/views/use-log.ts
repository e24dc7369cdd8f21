import { useEffect, useRef, useState } from 'preact/hooks';
import type { LoggedEvent } from '../../../contract/log.js';
import type { HistoryPage } from '../../api.js';
import { get, pause, persist } from '../client.js';
import type { Row } from '../model/row.js';
import { fail, isLive } from '../state.js';

const POLL_MS = 150;

export interface Log {
  events: LoggedEvent[];
  streaming: string;
}

/** A child's log, kept up to date. The server is asked only while the child runs, or when the stream tells of it. */
export function useLog(row: Row): Log {
  const [log, setLog] = useState<Log>({ events: [], streaming: '' });
  const latest = useRef(log);

  async function keepUp(signal: AbortSignal): Promise<void> {
    for (let version = -1; !signal.aborted; await pause(POLL_MS)) {
      const isWatched = row.status(isLive.value) === 'running' && !document.hidden;
      if (version === row.version && !isWatched && !latest.current.streaming) continue;
      version = row.version;
      for (let page: HistoryPage | undefined; page?.next !== null; ) {
        const { events, streaming } = latest.current;
        page = await get<HistoryPage>(`children/${row.id}/history?from=${events.length}`, signal);
        const hasNews = page.events.length > 0;
        // A step's streamed text is gone a moment before its reply is stored, so it is kept on screen until then.
        const kept = !hasNews && page.child.state === 'running' ? streaming : '';
        if (!hasNews && (page.streaming || kept) === streaming) continue;
        latest.current = { events: hasNews ? [...events, ...page.events] : events, streaming: page.streaming || kept };
        setLog(latest.current);
      }
    }
  }

  useEffect(() => {
    const leaving = new AbortController();
    persist(leaving.signal, () => keepUp(leaving.signal)).catch(fail);
    return () => leaving.abort();
  }, [row]);
  return log;
}
