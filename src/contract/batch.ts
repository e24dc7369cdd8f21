// What the runtime needs of a vendor's batch API. It decides what is sent, and when; the provider knows the wire.
import { formatDuration } from './budget.js';
import type { Json } from './message.js';
import type { Reply } from './model.js';
import type { TokenCounts } from './usage.js';

/** One model call. Its `body` is as it would be sent by itself. */
export interface BatchLine {
  id: string;
  body: string;
  /** Present if a cap has lowered the limit that the body has. */
  outputLimit?: number;
}

/** The vendor's error for one request, as it would have answered that request by itself. */
export interface Refusal {
  status: number;
  body: string;
}

export type LineOutcome =
  | { reply: Reply }
  /** `mayPass`: it expired, or failed for a cause that need not come again. `usage` is present if it was paid for. */
  | { refusal: Refusal; mayPass: boolean; usage?: TokenCounts };

export interface BatchProgress {
  finished: number;
  hasEnded: boolean;
  /** Present if the vendor took the batch, and then ran none of it. */
  refusal?: Refusal;
}

/** A batch that may or may not have been accepted. */
export interface UnsureBatch {
  key: string;
  requests: number;
  sentAt: number;
  /** The vendor's ids of batches that are known to be others. */
  others: ReadonlySet<string>;
  holds(lineId: string): boolean;
}

/** Every method rejects with a `BatchError`, or with anything once its signal aborts. */
export interface BatchApi {
  /** Rejects if the server has no such API, or refuses the key. */
  verify(signal: AbortSignal): Promise<void>;
  /** Gives the vendor's id. It reads `lines` as it sends them. */
  send(key: string, lines: Iterable<BatchLine>, signal: AbortSignal): Promise<string>;
  /** `undecided`: there is one like it, and only its results will tell. */
  find(batch: UnsureBatch, signal: AbortSignal): Promise<{ id: string } | 'undecided' | 'absent'>;
  progress(id: string, signal: AbortSignal): Promise<BatchProgress>;
  /** Of a batch that has ended, in any order. Some lines may have none. */
  results(id: string, signal: AbortSignal): AsyncIterable<{ id: string } & LineOutcome>;
  cancel(id: string, signal: AbortSignal): Promise<void>;
}

export interface ProviderBatches {
  limits: { requests: number; bytes: number };
  /** Rejects with a `BatchError` if the key is not to be had. */
  api(): Promise<BatchApi>;
  /** What the provider's next `start` must find, after a reply that came while nobody ran the turn. */
  checkpointAfter(reply: Reply): Json | undefined;
}

export class BatchError extends Error {
  constructor(
    message: string,
    /** Present if the server, or the lack of a key, turned the request down, so that it is sure to have had no effect. */
    readonly refusal?: Refusal,
  ) {
    super(message);
  }
}

/** The batch is more than the vendor takes, or more than the account may have queued. */
export const TOO_LARGE = 413;

export const mayPass = (status: number): boolean => status >= 500 || [408, 409, 429].includes(status);

/** A batch that has been sent, and has yet to be collected. */
export interface BatchStatus {
  /** The vendor's. Null while it is not known whether the vendor accepted it. */
  id: string | null;
  requests: number;
  finished: number;
  /** Milliseconds since the epoch. */
  sentAt: number;
}

export const describeBatch = ({ id, requests, finished, sentAt }: BatchStatus, now: number): string =>
  id === null
    ? `A batch of ${requests} is being sent, or looked for`
    : `${id} has finished ${finished} of ${requests}, ${formatDuration(Math.max(1, Math.round((now - sentAt) / 1000)) * 1000)} after it was sent`;
