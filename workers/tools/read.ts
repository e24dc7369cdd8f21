import { Unreadable } from '../../src/contract/errors.js';
import { mediaOf } from '../../src/contract/media.js';
import type { ToolOutput } from '../../src/contract/message.js';
import { readBytes } from '../../src/util/files/io.js';
import { excerpt } from '../../src/util/text.js';
import { type Access, secretError } from '../../src/workspace/sandbox/access.js';
import type { Arguments } from '../../src/workspace/tools/arguments.js';
import { MAX_OUTPUT } from '../../src/workspace/tools/definitions.js';
import { decode, whyNotUtf8 } from './encoding.js';

/** Unlike `split`, this holds one line at a time. */
export function* linesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const found = text.indexOf('\n', start);
    const end = found < 0 ? text.length : found;
    yield text.slice(start, text[end - 1] === '\r' ? end - 1 : end);
    start = end + 1;
  }
}

export function readFile(args: Arguments, access: Access): string | ToolOutput {
  const given = args.text('path');
  const offset = args.count('offset', 1);
  const limit = args.count('limit', 2000);
  const path = access.resolve(given, 'read');
  const bytes = readBytes(path);
  const media = mediaOf(bytes, given);
  if (media) return { content: `[${given}: ${media.mediaType}, ${bytes.length} bytes]`, media: [media] };
  const text = decode(bytes);
  if (text === undefined)
    throw new Unreadable(`${given} is not UTF-8 text (${bytes.length} bytes), so it cannot be shown.`);
  if (access.holdsSecret(path, text)) throw secretError(given);

  const shown: string[] = [];
  let room = MAX_OUTPUT;
  let total = 0;
  for (const line of linesOf(text)) {
    if (++total < offset || shown.length >= limit || room < 0) continue;
    const numbered = `${total}\t${line}`;
    room -= numbered.length + 1;
    if (room >= 0) shown.push(numbered);
    else if (shown.length === 0)
      shown.push(`${excerpt(numbered, 0, MAX_OUTPUT)}… [cut from ${line.length} characters]`);
  }
  if (total === 0) return '[The file is empty.]';
  if (offset > total) throw new Error(`${given} has only ${total} lines.`);
  const next = offset + shown.length;
  if (next <= total) shown.push(`[Lines ${offset}-${next - 1} of ${total}. Go on with offset ${next}.]`);
  const cause = whyNotUtf8(bytes);
  if (cause) shown.push(`[This file is not UTF-8 (${cause}), so the file tools cannot change it.]`);
  return shown.join('\n');
}
