import type { ReplyBlock } from './message.js';
import type { TokenCounts } from './usage.js';

export interface Reply {
  content: ReplyBlock[];
  /** `length`: cut by the output limit or the context window. */
  finish: 'stop' | 'length' | 'refusal';
  /** Absent where the backend reports none. */
  usage?: TokenCounts;
}

/** Why a model call gave no reply. */
export interface ModelFailure {
  /**
   * - `rate-limit`: too many requests, or overload. Everyone on the backend waits.
   * - `transient`: a server error, or a stream that was cut or went silent. Retried.
   * - `unreachable`: no connection could be made. Retried, and then a reason to fall back.
   * - `unavailable`: a bad key, a spent quota or an unknown model. A reason to fall back.
   * - `context`: the request does not fit the model's context window.
   * - `rejected`: anything else that would only fail again.
   */
  kind: 'rate-limit' | 'transient' | 'unreachable' | 'unavailable' | 'context' | 'rejected';
  /** Holds the backend's own words. */
  message: string;
  retryAfterMs?: number;
  /** The backend had begun to answer, so the call is paid for. */
  billed?: boolean;
}
