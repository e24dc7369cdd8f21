import type { DocumentBlock, MediaBlock, Message } from '../contract/message.js';

const BYTES_PER_TOKEN = 4;
const IMAGE_TOKENS = 1600;
const BLOCK_TOKENS = 8;
/** Vendors read a PDF's page both as text and as an image. */
const PAGE_TOKENS = 2500;
const BYTES_PER_PAGE = 100_000;

/** Rough, and only ever used until a backend gives the real figure. */
export const estimateText = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

export const charsFor = (tokens: number): number => Math.floor(tokens * (BYTES_PER_TOKEN - 1));

const pageCounts = new WeakMap<DocumentBlock, number>();

/** A PDF may keep its list of pages compressed, and then its size has to tell. */
function pagesOf(pdf: DocumentBlock): number {
  let pages = pageCounts.get(pdf);
  if (pages === undefined) {
    const text = Buffer.from(pdf.data, 'base64').toString('latin1');
    pages = text.match(/\/Type\s*\/Page\b/g)?.length ?? Math.ceil(text.length / BYTES_PER_PAGE);
    pageCounts.set(pdf, pages);
  }
  return pages;
}

const estimateMedia = (media: readonly MediaBlock[] = []): number =>
  media.reduce((sum, block) => sum + (block.type === 'image' ? IMAGE_TOKENS : pagesOf(block) * PAGE_TOKENS), 0);

export function estimateContent(content: Readonly<Message['content']>): number {
  let tokens = 0;
  for (const block of content) {
    tokens += BLOCK_TOKENS;
    if (!('type' in block)) tokens += estimateText(block.content) + estimateMedia(block.media);
    else if ('mediaType' in block) tokens += estimateMedia([block]);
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
