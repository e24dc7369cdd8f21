import { isMedia, type Message } from '../contract/message.js';
import type { Uncounted } from '../contract/usage.js';
import { estimateContent, estimateText } from './estimate.js';

/** No tokenizer makes more than one token of a byte. */
export const MAX_DENSITY = 4;

const SAMPLES = 8;
const SAMPLE_CHARS = 128;
/** Prose and code have no more words, numbers and runs of signs than this for each byte. */
const PLAIN_PIECES = 0.27;
/** Each letter of a script that has no spaces is a piece of its own. */
const PIECE = /[A-Z]*[a-z\x80-\u07ff]+|[A-Z]+|\d{1,3}|[!-/:-@[-`{-~]+|[\u0800-\uffff]/g;

/** Looks at a few places only, so that it costs the same for any length. */
export function densityOf(text: string): number {
  const samples = Math.min(SAMPLES, Math.floor(text.length / SAMPLE_CHARS));
  let sum = 0;
  for (let index = 0; index < samples; index++) {
    const start = Math.floor((index * text.length) / samples);
    const sample = text.slice(start, start + SAMPLE_CHARS);
    const pieces = (sample.match(PIECE)?.length ?? 0) / Buffer.byteLength(sample);
    sum += Math.min(MAX_DENSITY, Math.max(1, (pieces / PLAIN_PIECES) ** 2));
  }
  return sum / samples || 1;
}

export const likelyTokens = (text: string): number => Math.ceil(estimateText(text) * densityOf(text));

/** `plainTokens` are those of whatever is sent with the messages. */
export function uncountedIn(messages: readonly Message[], plainTokens = 0): Uncounted {
  let [tokens, weighted] = [plainTokens, plainTokens];
  for (const { content } of messages) {
    for (const block of content) {
      const size = estimateContent([block] as Message['content']);
      tokens += size;
      // Vendors count an image in very different ways, so it is kept apart from plain text.
      weighted += size * (isMedia(block) || 'media' in block ? 2 : densityOf(textIn(block)));
    }
  }
  return { tokens, density: weighted / tokens || 1 };
}

export function textIn(block: Message['content'][number]): string {
  if (!('type' in block)) return block.content;
  return block.type === 'tool-call' ? block.name + block.arguments : isMedia(block) ? '' : block.text;
}
