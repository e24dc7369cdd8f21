import { statSync } from 'node:fs';
import { REDACTED } from '../../src/contract/text.js';
import { isBinary, readBytes, readIfThere, replaceFile } from '../../src/files/io.js';
import { type Access, secretError } from '../../src/sandbox/access.js';
import type { Arguments } from '../../src/tools/arguments.js';
import { linesOf } from './read.js';

type Changed = (path: string) => void;

export function writeFile(args: Arguments, access: Access, changed: Changed): string {
  const given = args.text('path');
  const content = args.text('content');
  const path = access.resolve(given, 'write');
  if (path === access.root) throw new Error('The path must name a file.');
  const old = readIfThere(path);
  if (access.holdsSecret(path, old)) throw secretError(given);
  // The model read this mark where the file has a key, which writing its text back would destroy.
  if (old && content.split(REDACTED).length > old.split(REDACTED).length) {
    throw new Error(
      `${REDACTED} stands for text that is hidden from you. Change ${given} with edit_file, so that it stays.`,
    );
  }
  replaceFile(path, () => content);
  changed(access.show(path));
  return `Wrote ${Buffer.byteLength(content)} bytes to ${given}.`;
}

export function editFile(args: Arguments, access: Access, changed: Changed): string {
  const given = args.text('path');
  const [before, after] = [args.text('old_string'), args.text('new_string')];
  if (before === '') throw new Error('old_string is empty. To create a file, use write_file.');
  if (before === after) throw new Error('old_string and new_string are the same.');
  const path = access.resolve(given, 'write');
  if (statSync(path).isDirectory()) throw new Error('The path must name a file.');

  let count = 0;
  replaceFile(path, () => {
    const bytes = readBytes(path);
    if (isBinary(bytes)) throw new Error(`${given} is not UTF-8 text, so it cannot be edited.`);
    // One character a byte, so that whatever is not replaced stays as it was, in any encoding.
    const text = bytes.toString('latin1');
    if (access.holdsSecret(path, text)) throw secretError(given);
    // A model sees no carriage returns, so its line breaks are taken to be the file's.
    const isCrlf = text.includes('\r\n') && text.includes(toBytes(before, true));
    const parts = text.split(toBytes(before, isCrlf));
    count = parts.length - 1;
    if (count === 0) throw new Error(`old_string is not in ${given}. ${hint(bytes.toString(), before)}`);
    if (count > 1 && !args.flag('replace_all')) {
      throw new Error(`old_string occurs ${count} times in ${given}. Add the lines around it, or set replace_all.`);
    }
    return Buffer.from(parts.join(toBytes(after, isCrlf)), 'latin1');
  });
  changed(access.show(path));
  return `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${given}.`;
}

const toBytes = (text: string, isCrlf: boolean): string =>
  Buffer.from(isCrlf ? text.replace(/\r?\n/g, '\r\n') : text).toString('latin1');

function hint(text: string, wanted: string): string {
  const first = wanted.trim().split('\n', 1)[0]?.trim();
  let number = 0;
  for (const line of linesOf(text)) {
    number++;
    if (first && line.includes(first)) return `Its start is on line ${number}: read from there, and copy it exactly.`;
  }
  return 'Read the file again, and copy the text exactly, without line numbers.';
}
