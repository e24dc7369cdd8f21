import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { sleep } from '../../util/abort.js';
import type { StreamEvents } from './api.js';
import type { Views } from './views.js';

const POLL_MS = 200;
/** An owner's death leaves no event, so runs are also looked at when nothing happens. */
const RUNS_POLL_MS = 1000;
/** How many stored events go into one message, which bounds the time that a shared event loop is held. */
const BATCH = 2000;

/**
 * Sends what changes in the store as server-sent events, until the client goes. Each message's id is a place in the
 * store, so a client can come back with it, even to another process, and miss nothing.
 */
export async function streamEvents(
  { views, closing }: { views: Views; closing: AbortSignal },
  response: ServerResponse,
  { run = null, after = views.cursor }: { run?: string | null; after?: number },
): Promise<void> {
  const gone = new AbortController();
  const { signal } = gone;
  response.once('close', () => gone.abort());
  response.writeHead(200, { 'content-type': 'text/event-stream' });

  let cursor = after;
  async function send<Name extends keyof StreamEvents>(name: Name, data: StreamEvents[Name]): Promise<void> {
    const hasRoom = response.write(`id: ${cursor}\nevent: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
    if (!hasRoom) await once(response, 'drain', { signal });
  }

  async function catchUp(): Promise<void> {
    for (const latest = views.cursor; cursor < latest && !signal.aborted; await sleep(0)) {
      const upTo = Math.min(latest, cursor + BATCH);
      const children = await views.changes(run, cursor, upTo);
      cursor = upTo;
      if (children.length > 0) await send('children', children);
    }
  }

  for (let shown = { json: '', at: 0 }; !signal.aborted; await sleep(POLL_MS, signal)) {
    const isLast = closing.aborted;
    if (!isLast && cursor >= views.cursor && Date.now() - shown.at < RUNS_POLL_MS) continue;
    const runs = { ...(await views.runs()), followed: run === null ? null : await views.run(run) };
    const json = JSON.stringify(runs);
    // A run starts before its children and ends after them, or they would seem suspended in between.
    if (runs.followed?.state !== 'running') await catchUp();
    if (json !== shown.json) await send('runs', runs);
    shown = { json, at: Date.now() };
    if (runs.followed?.state === 'running') await catchUp();
    if (!isLast) continue;
    await send('closing', {});
    if (!signal.aborted) await once(signal, 'abort');
  }
}
