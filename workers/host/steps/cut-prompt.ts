import { type Message, textBlocks } from '../../../src/contract/message.js';
import type { ModelFailure } from '../../../src/contract/model.js';
import { estimateMessages, fewestTokens } from '../../../src/models/estimate.js';
import { SMALLEST_WINDOW } from './limits.js';

/** At least a token a word, in every tokenizer. */
const PADDING_WORDS = 64;
const PADDING = textBlocks(`${'pad '.repeat(PADDING_WORDS)}\n`);

export interface Counted {
  messages: readonly Message[];
  tokens: number;
}

/**
 * Finds out whether a server has cut a prompt to fit its context without saying so, as Ollama does. A low count only
 * raises the doubt, since some servers leave their cache hits out of it. What settles it is the same request with
 * padding before its first message: a server that reads everything counts more, and one that cuts does not.
 */
export class CutPromptCheck {
  private firstCount: number | undefined;
  /** Some servers report one made-up count for everything. */
  private countsVary = false;
  /** The server has counted too little, and yet read everything. */
  private countsLow = false;
  /** Counts that looked like the size of a context, and were not. */
  private readonly cleared = new Set<number>();

  constructor(private readonly preambleTokens: number) {}

  /** `before` is the same child's last request, if this one only adds to it. */
  doubts({ messages, tokens }: Counted, before: Counted | undefined): boolean {
    this.firstCount ??= tokens;
    this.countsVary ||= tokens !== this.firstCount;
    const estimate = (): number => this.preambleTokens + estimateMessages(messages);
    if (isUsualWindow(tokens) && !this.cleared.has(tokens)) return tokens <= 4 * estimate();
    const isMadeUp = tokens === before?.tokens || (tokens < SMALLEST_WINDOW && !this.countsVary);
    if (this.countsLow || isMadeUp) return false;

    const added = messages.slice(before?.messages.length);
    const known = before?.tokens ?? this.preambleTokens / 2;
    if (tokens >= known + estimateMessages(added) || tokens >= known + fewestTokens(added)) return false;
    // A server that drops whole messages still keeps the preamble and the last one. Any less is a cache hit.
    return tokens >= Math.min(SMALLEST_WINDOW, this.preambleTokens / 2 + fewestTokens(messages.slice(-1)));
  }

  confirms(tokens: number, paddedTokens: number): boolean {
    if (paddedTokens < tokens + PADDING_WORDS / 2) return true;
    if (isUsualWindow(tokens)) this.cleared.add(tokens);
    else this.countsLow = true;
    return false;
  }
}

export function padded(messages: readonly Message[]): Message[] {
  const first = messages.findIndex(({ role }) => role === 'user');
  return messages.map((message, index) =>
    index === first && message.role === 'user' ? { role: 'user', content: [...PADDING, ...message.content] } : message,
  );
}

/** Ollama cuts a prompt to its context, or in later releases to half of it and a few tokens. */
function isUsualWindow(tokens: number): boolean {
  const over = tokens - 2 ** Math.round(Math.log2(tokens));
  return tokens > SMALLEST_WINDOW && over >= -1 && over <= 3;
}

export const cutPrompt = (tokens: number): ModelFailure => ({
  kind: 'cut-prompt',
  message: `The server silently cut the prompt to fit its context, and read only ${tokens.toLocaleString('en')} tokens of it`,
});
