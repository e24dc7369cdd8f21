import { likelyTokens } from '../../models/density.js';
import { digestOf } from '../../util/files/digest.js';
import { head, oneLine } from '../../util/text.js';

/** What a reader is shown: one task's answer, a piece of a long one, or an earlier reader's notes on several. */
export interface Part {
  tag: 'answer' | 'notes';
  /** The labels of the first task and the last that it covers. */
  first: string;
  last: string;
  text: string;
  /** Such as `2 of 3`. */
  piece?: string;
  tokens: number;
}

const LABEL_CHARS = 200;

/** A model's text cannot close its element, and so pass for another task's or for a part of the prompt. */
const escaped = (text: string): string => text.replace(/<(\/?(?:answer|notes|failed)\b)/gi, '‹$1');

export const attribute = (text: string): string => JSON.stringify(escaped(oneLine(text, LABEL_CHARS)));

export function render({ tag, first, last, piece, text }: Omit<Part, 'tokens'>): string {
  const covers = tag === 'answer' ? `label=${attribute(first)}` : `from=${attribute(first)} to=${attribute(last)}`;
  return `<${tag} ${covers}${piece ? ` piece="${piece}"` : ''}>\n${escaped(text)}\n</${tag}>`;
}

export const sized = (part: Omit<Part, 'tokens'>): Part => ({ ...part, tokens: likelyTokens(render(part)) + 1 });

export const tokensIn = (parts: Part[]): number => parts.reduce((sum, { tokens }) => sum + tokens, 0);

/** Groups of at most `room` tokens that hold all the text, in its order. */
export const inGroups = (parts: Part[], room: number): Part[][] =>
  split(
    parts.flatMap((part) => inPieces(part, room)),
    room,
  );

/**
 * It splits near the middle, at a place that the labels choose. A task that is added, removed or answered anew then
 * changes few groups, and a named run reuses the others.
 */
function split(parts: Part[], room: number): Part[][] {
  if (parts.length <= 1 || tokensIn(parts) <= room) return [parts];
  const from = Math.ceil(parts.length / 3);
  const ranks = parts.slice(from, parts.length - from + 1).map(({ first }) => digestOf(first));
  const at = from + ranks.indexOf(ranks.toSorted()[0] as string);
  return [...split(parts.slice(0, at), room), ...split(parts.slice(at), room)];
}

function inPieces(part: Part, room: number): Part[] {
  if (part.tokens <= room) return [part];
  const frame = sized({ ...part, text: '', piece: '100 of 100' }).tokens;
  const chars = Math.max(100, Math.floor((0.8 * part.text.length * (room - frame)) / part.tokens));
  const pieces: string[] = [];
  for (let rest = part.text; rest; rest = rest.slice(pieces.at(-1)?.length)) {
    const most = head(rest, chars);
    const lineEnd = most.length < rest.length ? most.lastIndexOf('\n') + 1 : 0;
    pieces.push(lineEnd > chars / 2 ? most.slice(0, lineEnd) : most);
  }
  if (pieces.length <= 1) return [part];
  return pieces.map((text, n) => sized({ ...part, text, piece: `${n + 1} of ${pieces.length}` }));
}
