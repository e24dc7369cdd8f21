import type { ReplyBlock } from './message.js';
import type { TokenCounts } from './usage.js';

/** How hard a model is asked to think, from least to most. */
export const EFFORTS = ['none', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export interface Reply {
  content: ReplyBlock[];
  /** `length`: cut by the output limit, or for a cause that the backend does not name. `window`: cut by a full context. */
  finish: 'stop' | 'length' | 'window' | 'refusal';
  reason?: string;
  usage?: TokenCounts;
}

export interface ModelFailure {
  /**
   * - `rate-limit`: too many requests, or overload. Everyone on the backend waits.
   * - `transient`: a server error, or a stream that was cut or went silent. Retried.
   * - `unreachable`: no connection could be made, or the server is out of service. Retried, and then a reason to fall back.
   * - `unavailable`: a bad key, a spent quota or an unknown model. A reason to fall back.
   * - `context`: the request is too large for the model's context window, or for the account's rate limit.
   * - `output-limit`: the limit on the reply is higher than the backend takes.
   * - `cut-prompt`: the backend answered, but had read only a part of the request.
   * - `rejected`: anything else that would only fail again.
   */
  kind:
    | 'rate-limit'
    | 'transient'
    | 'unreachable'
    | 'unavailable'
    | 'context'
    | 'output-limit'
    | 'cut-prompt'
    | 'rejected';
  /** Holds the backend's own words. */
  message: string;
  retryAfterMs?: number;
  /** The backend had begun to answer, so the call is paid for. */
  billed?: boolean;
  /** What the call used, if the backend counted it although its reply is of no use. */
  usage?: TokenCounts;
  /** The backend fell silent before its first event, so the call may have been waiting in its queue. */
  unanswered?: boolean;
  /** The next request will differ in a way that answers this failure, so it is made at once and counts as no retry. */
  corrected?: boolean;
  /** It is `unavailable`, but perhaps only for this request, as when a firewall dislikes a prompt. */
  mayBeOwn?: boolean;
  sizes?: StatedSizes;
}

export interface StatedSizes {
  window?: number;
  input?: number;
  output?: number;
}

/** What a backend had produced when its reply was cut off. */
export interface Produced {
  /** An estimate of its text, its reasoning and the arguments of its calls. */
  outputTokens: number;
  /** It had begun to reason without showing that. */
  isPartlyHidden: boolean;
  /** What it had counted by then. */
  counts?: TokenCounts;
}

/** How a reply came: piece by piece as it was made, or much of it at once. A short one shows neither. */
export type Arrival = 'gradual' | 'burst';
