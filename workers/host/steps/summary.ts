import type { InputBlock, Message, ReplyBlock, ToolResult } from '../../../src/contract/message.js';
import { textBlocks } from '../../../src/contract/message.js';
import type { Preamble } from '../../../src/models/model.js';

/** A summary is asked for with no tools, and the steps as plain text, which every model and server takes. */
export const SUMMARY_PREAMBLE: Preamble = {
  system:
    "You summarise an agent's work so far, because its context is full. It will go on from your summary alone. Keep " +
    'its instructions, what it found and decided, the exact names and figures that it needs, and what is left to do.',
  tools: [],
};

/** A transcript that is too long for one request is summarised part by part, each with the summary `soFar`. */
export function summaryRequest(part: string, soFar: string, words: number): Message {
  const earlier = soFar ? `<summary-of-earlier-work>\n${soFar}\n</summary-of-earlier-work>\n\n` : '';
  const ask = `Summarise all of the above in at most ${words} words. Reply with the summary only.`;
  return { role: 'user', content: textBlocks(`${earlier}<transcript>\n${part}\n</transcript>\n\n${ask}`) };
}

export function transcriptOf(messages: readonly Message[]): string {
  return messages.flatMap(({ role, content }) => content.flatMap((block) => lineOf(role, block) ?? [])).join('\n\n');
}

function lineOf(role: Message['role'], block: InputBlock | ReplyBlock | ToolResult): string | undefined {
  if (!('type' in block)) return `${block.name} ${block.isError ? 'failed' : 'returned'}: ${block.content}`;
  switch (block.type) {
    case 'text':
      return `${role === 'user' ? 'User' : 'Agent'}: ${block.text}`;
    case 'image':
      return 'User: (an image)';
    case 'document':
      return 'User: (a PDF)';
    case 'tool-call':
      return `Agent called ${block.name}: ${block.arguments}`;
    case 'reasoning':
      return undefined;
  }
}
