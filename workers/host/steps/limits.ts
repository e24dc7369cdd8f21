import type { ModelConfig } from '../../../src/config/schema.js';
import { USUAL_REPLY } from '../../../src/contract/limits.js';
import type { ModelFailure } from '../../../src/contract/model.js';
import { type TokenCounts, tokensOf } from '../../../src/contract/usage.js';
import { configuredOutputLimit, requiredOutputLimit, thinksByBudget } from '../../../src/models/output-limit.js';

/** What a reply with no limit is taken to need at most. */
const LONGEST_REPLY = 128_000;
/** The lowest limit that every API takes. */
export const SHORTEST_REPLY = 16;
/** No server's context is smaller. */
export const SMALLEST_WINDOW = 2000;
/** llama.cpp rounds its context up to a multiple of this. */
const WINDOW_UNIT = 256;

/** What is known of a model's limits: its config, and what its server has said since. Its children share one. */
export class ModelLimits {
  window: number | undefined;
  readonly isSetByUser: boolean;
  /** A lower limit would change the reply, and not only cut it: a budget for thinking is a part of the limit. */
  readonly leastShare: number;
  private own: number | undefined;
  private largestServed = 0;

  constructor(private readonly config: ModelConfig) {
    const configured = configuredOutputLimit(config);
    this.window = config.contextWindow;
    this.isSetByUser = configured !== undefined;
    this.leastShare = thinksByBudget(config) ? USUAL_REPLY : SHORTEST_REPLY;
    this.own = configured ?? requiredOutputLimit(config);
  }

  longestReply(room: number): number {
    // With no room, only the server can say whether our estimate of the input was too high.
    return Math.min(this.own ?? LONGEST_REPLY, room < SHORTEST_REPLY ? USUAL_REPLY : room);
  }

  /** The limit to send: the one place where it is decided. There is none unless the user, the API or a cap needs one. */
  outputLimit(room: number, capped: number | undefined): number | undefined {
    if (capped === undefined && this.own === undefined) return undefined;
    return Math.min(capped ?? Number.POSITIVE_INFINITY, this.longestReply(room));
  }

  /** llama.cpp's Responses API calls a reply completed even when the window cut it. */
  mayHaveFilledWindow(total: number): boolean {
    return this.config.api === 'openai-responses' && total >= this.largestServed && isWindowSized(total);
  }

  replied(usage: TokenCounts): void {
    this.largestServed = Math.max(this.largestServed, tokensOf(usage));
  }

  /** Learns from a refusal, and says whether it was for a limit that will now be lower than the one `sent`. */
  refused({ kind, message, sizes }: ModelFailure, sent = Number.POSITIVE_INFINITY): boolean {
    if (sizes?.window) this.window = Math.min(sizes.window, this.window ?? sizes.window);
    const namesLimit = kind === 'rejected' && sent > USUAL_REPLY && /max\w*[ _]?tokens/i.test(message);
    if (kind !== 'output-limit' && !namesLimit) return false;
    const highest = sizes?.output ?? Math.floor(sent / 2);
    if (highest >= sent || highest < SHORTEST_REPLY) return false;
    this.own = Math.min(this.own ?? highest, highest);
    return true;
  }
}

const isWindowSized = (total: number): boolean => total >= SMALLEST_WINDOW && (total + 1) % WINDOW_UNIT <= 1;

/** Most servers give the same finish reason for a full window as for the output limit. Their counts tell them apart. */
export function hitWindow(usage: TokenCounts, sent: number | undefined, window: number): boolean {
  const total = tokensOf(usage);
  if (sent === undefined) return total >= window * 0.97 || isWindowSized(total);
  return total >= SMALLEST_WINDOW && usage.outputTokens < sent * 0.9;
}
