import { Unreadable } from '../../src/contract/errors.js';
import { mediaOf } from '../../src/contract/media.js';
import type { ToolOutput } from '../../src/contract/message.js';
import { readBytes } from '../../src/util/files/io.js';
import { type Access, secretError } from '../../src/workspace/sandbox/access.js';
import type { Arguments } from '../../src/workspace/tools/arguments.js';
import { linesOf, rangeOf, showLines } from '../../src/workspace/tools/lines.js';
import { decode, whyNotUtf8 } from './encoding.js';

export function readFile(args: Arguments, access: Access): string | ToolOutput {
  const given = args.text('path');
  const range = rangeOf(args);
  const path = access.resolve(given, 'read');
  const bytes = readBytes(path);
  const media = mediaOf(bytes, given);
  if (media) return { content: `[${given}: ${media.mediaType}, ${bytes.length} bytes]`, media: [media] };
  const text = decode(bytes);
  if (text === undefined)
    throw new Unreadable(`${given} is not UTF-8 text (${bytes.length} bytes), so it cannot be shown.`);
  if (access.holdsSecret(path, text)) throw secretError(given);

  const shown = showLines(linesOf(text), range, given) || '[The file is empty.]';
  const cause = whyNotUtf8(bytes);
  return cause ? `${shown}\n[This file is not UTF-8 (${cause}), so the file tools cannot change it.]` : shown;
}
