import { readFileSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { invalid } from '../contract/errors.js';
import { messageOf } from '../util/errors.js';

export const MB = 1024 * 1024;

const NOT_UTF8 = 'is not UTF-8 text; save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")';
const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder, not a file',
  EACCES: 'cannot be read: permission denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: NOT_UTF8,
};

/** Drops a byte-order mark, and refuses other encodings rather than garble them. */
export const utf8 = (): InstanceType<typeof TextDecoder> => new TextDecoder('utf-8', { fatal: true });

export function unreadable(file: string, error: unknown): Error {
  const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''];
  return invalid(`${shortPath(file)} ${cause ?? `cannot be read: ${messageOf(error)}`}.`);
}

/** Reads a small file that a person wrote, with its line ends as `\n`. */
export function readText(file: string, maxBytes = MB): string {
  try {
    if (statSync(file).size > maxBytes) throw new Error(`it is larger than ${maxBytes / MB} MB`);
    return utf8().decode(readFileSync(file)).replace(/\r\n?/g, '\n');
  } catch (error) {
    throw unreadable(file, error);
  }
}

export async function readAll(stream: AsyncIterable<Buffer>, name: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is larger than ${maxBytes / MB} MB`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(name, error);
  }
  return Buffer.concat(chunks);
}

export function shortPath(path: string): string {
  const short = relative('.', path);
  return short === '' || short.startsWith('..') ? path : short;
}

/** A key or a column's name, without the case and separators that people vary. */
export const plain = (name: string): string =>
  name
    .normalize()
    .toLowerCase()
    .replace(/[-_\s]/g, '');
