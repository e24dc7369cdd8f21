import type { InputBlock, SharedHead } from '../contract/message.js';
import { head as cut } from '../util/text.js';

/** How far back a head is cut to end with a line, since what follows may be alike only by chance, as numbers are. */
const LAST_LINE_CHARS = 400;

/** What both prompts begin with. */
export function commonHead(a: readonly InputBlock[], b: readonly InputBlock[]): InputBlock[] {
  const differs = a.findIndex((block, index) => !isSame(block, b[index]));
  if (differs < 0) return [...a];
  const [ours, theirs] = [a[differs], b[differs]];
  const text = ours?.type === 'text' && theirs?.type === 'text' ? commonText(ours.text, theirs.text) : '';
  return [...a.slice(0, differs), ...(text.trim() ? [{ type: 'text' as const, text }] : [])];
}

export const beginsWith = (prompt: readonly InputBlock[], head: readonly InputBlock[]): boolean =>
  head.every((block, index) => {
    const own = prompt[index];
    const isCut = index === head.length - 1 && block.type === 'text' && own?.type === 'text';
    return isCut ? own.text.startsWith(block.text) : isSame(block, own);
  });

export function placeOf(head: readonly InputBlock[]): SharedHead {
  const last = head.at(-1);
  return { blocks: head.length, ...(last?.type === 'text' && { chars: last.text.length }) };
}

export function splitAt(
  content: readonly InputBlock[],
  { blocks, chars }: SharedHead,
): [head: InputBlock[], rest: InputBlock[]] {
  const [head, rest] = [content.slice(0, blocks), content.slice(blocks)];
  const last = head.at(-1);
  // Vendors refuse a block of blank text.
  if (last?.type !== 'text' || chars === undefined || !last.text.slice(chars).trim()) return [head, rest];
  return [
    head.with(-1, { type: 'text', text: last.text.slice(0, chars) }),
    [{ type: 'text', text: last.text.slice(chars) }, ...rest],
  ];
}

const isSame = (a: InputBlock, b: InputBlock | undefined): boolean =>
  a.type === 'text' ? b?.type === 'text' && a.text === b.text : b?.type === a.type && a.data === b.data;

function commonText(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a.charCodeAt(length) === b.charCodeAt(length)) length++;
  const common = a.slice(0, length);
  const end = ['\n', ' ']
    .map((mark) => common.lastIndexOf(mark) + 1)
    .find((at) => at > 0 && at >= length - LAST_LINE_CHARS);
  return cut(a, end ?? length);
}
