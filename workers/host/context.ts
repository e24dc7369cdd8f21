import type { Conversation } from '../../src/contract/conversation.js';
import { estimateContent } from '../../src/contract/estimate.js';
import { type TokenCounts, tokensOf } from '../../src/contract/usage.js';

/** The share of the context window past which old tool output is dropped, leaving the rest for the reply. */
const FULL = 0.8;
/** How many steps keep their tool output: first a few, and then only the last. */
const KEEP = [4, 1];
const CHARS_PER_TOKEN = 4;

/** The size of a conversation's next request: what the backend last counted, and an estimate of what came since. */
export class ContextSize {
  private counted: { messages: number; tokens: number } | undefined;

  constructor(
    private readonly conversation: Conversation,
    private readonly preambleChars: number,
    private readonly window: number | undefined,
    private readonly onShortened: (keep: number) => void,
  ) {}

  /** Called when a reply has been added. */
  measured(usage: TokenCounts | undefined): void {
    if (usage?.inputTokens) this.counted = { messages: this.conversation.messages.length, tokens: tokensOf(usage) };
  }

  /** Gives the size in tokens, after making room if the window is known and nearly full. */
  fit(): number {
    const { messages } = this.conversation;
    this.counted ??= { messages: 0, tokens: Math.ceil(this.preambleChars / CHARS_PER_TOKEN) };
    for (const { content } of messages.slice(this.counted.messages)) this.counted.tokens += estimateContent(content);
    this.counted.messages = messages.length;
    const { tokens } = this.counted;
    return this.window && tokens > this.window * FULL && this.shorten() ? this.fit() : tokens;
  }

  /** Says whether there was anything left to drop. */
  shorten(): boolean {
    const keep = KEEP.find((steps) => this.conversation.shorten(steps));
    if (keep === undefined) return false;
    this.counted = undefined;
    this.onShortened(keep);
    return true;
  }
}
