import { signal } from '@preact/signals';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { type Failure, NOTE_HEADER, type StreamEvents } from '../api.js';

const RECONNECT_MS = 1000;

export const connection = signal<'up' | 'down' | 'refused'>('up');

/** The server answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

async function request(path: string, options: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem('token')}` };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch((cause) => {
    throw new Error('The dashboard did not answer. Check that "offshoot ui" is still running.', { cause });
  });
  connection.value = response.status === 401 ? 'refused' : 'up';
  if (response.ok) return response;
  if (response.status === 401) throw new Error('This page needs the new link that "offshoot ui" printed.');
  throw new ApiError(response.status, ((await response.json()) as Failure).error.message);
}

export const get = async <T>(path: string, signal?: AbortSignal): Promise<T> =>
  (await request(path, { signal })).json();

export const post = async <T>(path: string, body: object = {}): Promise<T> =>
  (await request(path, { method: 'POST', body: JSON.stringify(body) })).json();

/** Saves a file, and gives the server's note on it. A plain link cannot send the token. */
export async function download(path: string, name: string): Promise<string | null> {
  const response = await request(path, {});
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
  return response.headers.get(NOTE_HEADER);
}

/** Repeats `work` for as long as the server cannot be reached, or wants another token. What it refuses is thrown. */
export async function persist(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  while (!signal.aborted) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof ApiError && error.status < 500) throw error;
      if (connection.value === 'up') connection.value = 'down';
      await pause(RECONNECT_MS);
    }
  }
}

type Listeners = { [Name in keyof StreamEvents]: (data: StreamEvents[Name]) => unknown };

/** Follows the event stream, and resumes it from the last message. `EventSource` cannot send the token. */
export function follow(
  run: string,
  after: number | undefined,
  listeners: Listeners,
  signal: AbortSignal,
): Promise<void> {
  let cursor = after?.toString();
  return persist(signal, async () => {
    const hangUp = new AbortController();
    const query = new URLSearchParams({ run, ...(cursor && { after: cursor }) });
    const { body } = await request(`events?${query}`, { signal: AbortSignal.any([signal, hangUp.signal]) });
    const messages = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    await messages?.pipeTo(
      new WritableStream({
        async write({ id, event, data }) {
          await listeners[event as keyof Listeners](JSON.parse(data));
          cursor = id;
          if (event === 'closing') hangUp.abort();
        },
      }),
    );
    throw new Error('The stream ended.');
  });
}
