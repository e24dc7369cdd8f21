import { excerpt } from '../../util/text.js';
import type { Arguments } from './arguments.js';
import { MAX_OUTPUT } from './definitions.js';

/** Unlike `split`, this holds one line at a time. */
export function* linesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const found = text.indexOf('\n', start);
    const end = found < 0 ? text.length : found;
    yield text.slice(start, text[end - 1] === '\r' ? end - 1 : end);
    start = end + 1;
  }
}

export interface LineRange {
  offset: number;
  limit: number;
  /** For an agent that cuts a longer result. */
  maxBytes?: number;
}

export const rangeOf = (args: Arguments): LineRange => ({
  offset: args.count('offset', 1),
  limit: args.count('limit', 2000),
});

/** As many numbered lines as fit in one result, and how to go on. It is empty if there are no lines. */
export function showLines(lines: Iterable<string>, { offset, limit, maxBytes }: LineRange, name: string): string {
  const shown: string[] = [];
  let room = maxBytes ?? MAX_OUTPUT;
  let total = 0;
  for (const line of lines) {
    if (++total < offset || shown.length >= limit || room < 0) continue;
    const numbered = `${total}\t${line}`;
    room -= (maxBytes ? Buffer.byteLength(numbered) : numbered.length) + 1;
    if (room >= 0) shown.push(numbered);
    else if (shown.length === 0)
      shown.push(`${excerpt(numbered, 0, MAX_OUTPUT)}… [cut from ${line.length} characters]`);
  }
  if (total > 0 && offset > total) throw new Error(`${name} has only ${total} lines.`);
  const next = offset + shown.length;
  if (next <= total) shown.push(`[Lines ${offset}-${next - 1} of ${total}. Go on with offset ${next}.]`);
  return shown.join('\n');
}
