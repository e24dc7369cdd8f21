import type { Conversation } from '../../../src/contract/conversation.js';
import type { Message } from '../../../src/contract/message.js';
import type { StatedSizes } from '../../../src/contract/model.js';
import { MIN_RESULT_CHARS, type Shortening, shorten } from '../../../src/contract/shortening.js';
import { type TokenCounts, tokensOf, type Uncounted } from '../../../src/contract/usage.js';
import { uncountedIn } from '../../../src/models/density.js';
import { estimateMessages } from '../../../src/models/estimate.js';

// Shares of the context window.
/** Past this, room is made, which leaves the rest for the reply. */
const FULL = 0.8;
/** The latest results are cut to less than this only if a summary cannot make more room for them. */
const USEFUL_RESULTS = 0.2;
const WORTH_A_SUMMARY = 0.15;

/** How many steps keep their tool output: first a few, and then only the last. */
const KEEP = [4, 1];

/** What to do next to make room. A summary replaces that many of the first messages. */
export type Remedy = { shortening: Shortening } | { summarise: number };

/** How full a child's context is, and how to make room in it. */
export class Context {
  /** What the backend last counted, with an estimate of the messages that came since. */
  private counted: { messages: number; tokens: number } | undefined;
  /** The same count, with nothing added to it. */
  private lastCount: { messages: number; tokens: number } | undefined;
  /** The backend's tokens for each one that we estimate. Dense text, such as numbers, has more. */
  private density = 1;
  /** What this child's own requests have shown of the window, where the backend named none. */
  private foundWindow = Number.POSITIVE_INFINITY;
  /** The share of the input that a reply's limit leaves free, for the error in our estimate. */
  private margin = 0.03;

  constructor(
    private readonly conversation: Conversation,
    private readonly preambleTokens: number,
    private readonly limits: { readonly window: number | undefined },
  ) {}

  get window(): number {
    return Math.min(this.limits.window ?? Number.POSITIVE_INFINITY, this.foundWindow);
  }

  get tokens(): number {
    const { messages } = this.conversation;
    this.counted ??= { messages: 0, tokens: Math.ceil(this.preambleTokens * this.density) };
    this.counted.tokens += this.sizeOf(messages.slice(this.counted.messages));
    this.counted.messages = messages.length;
    return this.counted.tokens;
  }

  /** The next request, as the tokens that the backend has counted and the rest. */
  get parts(): { counted: number; uncounted: Uncounted } {
    const { messages = 0, tokens = 0 } = this.lastCount ?? {};
    const preamble = this.lastCount ? 0 : this.preambleTokens;
    return { counted: tokens, uncounted: uncountedIn(this.conversation.messages.slice(messages), preamble) };
  }

  get room(): number {
    return this.roomAfter(this.tokens);
  }

  roomAfter(inputTokens: number): number {
    return this.window - Math.ceil(inputTokens * (1 + this.margin));
  }

  measured(usage: TokenCounts | undefined): void {
    if (!usage?.inputTokens) return;
    this.lastCount = { messages: this.conversation.messages.length, tokens: tokensOf(usage) };
    this.counted = { ...this.lastCount };
  }

  /** The backend found the request too large. It may have counted the `outputLimit` as part of it. */
  overflowed({ window, input }: StatedSizes, outputLimit = 0): void {
    const atLeast = window ? window - outputLimit + 1 : 0;
    this.counted = { messages: this.conversation.messages.length, tokens: Math.max(input ?? this.tokens, atLeast) };
    if (!window) this.foundWindow = Math.min(this.window, Math.floor(this.tokens * 0.9));
    else if (outputLimit) this.margin = Math.min(2 * this.margin, 0.2);
  }

  /** A reply has filled the window, which shows its size. */
  filledUp(usage: TokenCounts): void {
    this.counted = { messages: this.conversation.messages.length, tokens: usage.inputTokens };
    this.foundWindow = Math.min(this.window, tokensOf(usage));
  }

  /** Runs a `change` that makes the conversation shorter, after which the backend's count no longer holds. */
  change(change: () => void): void {
    this.density = Math.max(1, this.tokens / (this.preambleTokens + estimateMessages(this.conversation.messages)));
    change();
    this.counted = this.lastCount = undefined;
  }

  /** Nothing if there is room, or if nothing more can be done. The task itself is never shortened. */
  remedy(): Remedy | undefined {
    if (this.tokens <= this.window * FULL) return undefined;
    const { messages, data } = this.conversation;
    const dropping = KEEP.map((keep) => ({ keep, arguments: true })).find((each) => this.shortens(each));
    if (dropping) return { shortening: dropping };

    const latest = Math.max(
      data.task,
      messages.findLastIndex(({ role }) => role === 'assistant'),
    );
    const { shortening, room } = this.cutToFit();
    if (room < this.window * USEFUL_RESULTS && this.isWorthASummary(latest)) return { summarise: latest };
    if (this.shortens(shortening)) return { shortening };
    return this.room < this.window * 0.1 && this.isWorthASummary(messages.length)
      ? { summarise: messages.length }
      : undefined;
  }

  /** Cuts the longest of the last step's results to one length, which lets them all fit. */
  private cutToFit(): { shortening: Shortening; room: number } {
    const { messages } = this.conversation;
    const cutTo = (resultChars: number): Shortening => ({ keep: 1, arguments: true, resultChars });
    const sizeAt = (chars: number): number =>
      this.tokens - this.sizeOf(messages) + this.sizeOf(shorten(messages, cutTo(chars)));
    const least = sizeAt(MIN_RESULT_CHARS);
    const room = this.window * FULL - least;
    // Where the rest has filled the context already, the results and the reply share what is left.
    const target = least + Math.max(room * 0.95, (this.window - least) / 3);
    let [fits, tooLong] = [MIN_RESULT_CHARS, Math.ceil(this.window * 8)];
    while (tooLong - fits > 64) {
      const middle = Math.floor((fits + tooLong) / 2);
      if (sizeAt(middle) <= target) fits = middle;
      else tooLong = middle;
    }
    return { shortening: cutTo(fits), room };
  }

  private shortens(shortening: Shortening): boolean {
    const { messages } = this.conversation;
    return estimateMessages(shorten(messages, shortening)) < estimateMessages(messages);
  }

  private isWorthASummary(count: number): boolean {
    const { messages, data } = this.conversation;
    const replaced = messages.slice(0, count).filter((_, index) => index !== data.task);
    return this.sizeOf(replaced) >= this.window * WORTH_A_SUMMARY;
  }

  sizeOf(messages: readonly Message[]): number {
    return Math.ceil(estimateMessages(messages) * this.density);
  }
}
