import type { Message } from './message.js';

const BYTES_PER_TOKEN = 4;
const IMAGE_TOKENS = 1600;
const BLOCK_TOKENS = 8;

/** Rough, and only ever used until a backend gives the real figure. */
export const estimateText = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

export const charsFor = (tokens: number): number => Math.floor(tokens * (BYTES_PER_TOKEN - 1));

export function estimateContent(content: Readonly<Message['content']>): number {
  let tokens = 0;
  for (const block of content) {
    tokens += BLOCK_TOKENS;
    if (!('type' in block)) tokens += estimateText(block.content);
    else if (block.type === 'image') tokens += IMAGE_TOKENS;
    else tokens += estimateText(block.type === 'tool-call' ? block.name + block.arguments : block.text);
  }
  return tokens;
}

export const estimateMessages = (messages: readonly Message[]): number =>
  messages.reduce((sum, { content }) => sum + estimateContent(content), 0);

/** Tokenizers split text at least this finely: into words, short groups of digits, and runs of signs. */
const PIECE = /[\p{L}\p{M}]{1,16}|\p{N}{1,3}|[^\s\p{L}\p{M}\p{N}]{1,64}/gu;

/** Fewer tokens than any backend counts for these messages. Reasoning and images may count for nothing. */
export function fewestTokens(messages: readonly Message[]): number {
  let tokens = 0;
  for (const block of messages.flatMap(({ content }): Message['content'][number][] => content)) {
    const text = 'type' in block ? (block.type === 'text' ? block.text : '') : block.content;
    tokens += Math.min(text.match(PIECE)?.length ?? 0, estimateText(text));
  }
  return Math.floor(tokens * 0.8);
}
