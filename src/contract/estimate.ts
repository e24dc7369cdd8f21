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
