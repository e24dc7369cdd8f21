import { existsSync, statSync } from 'node:fs';
import type { ProtectedFolder } from '../../src/contract/check.js';
import { readBytes, replaceFile } from '../../src/util/files/io.js';
import { escapeRegExp, REDACTED } from '../../src/util/text.js';
import { requireUnprotected } from '../../src/workspace/checks/notes.js';
import { type Access, secretError } from '../../src/workspace/sandbox/access.js';
import type { Arguments } from '../../src/workspace/tools/arguments.js';
import { inStyleOf, whyNotUtf8 } from './encoding.js';
import { nearestText } from './nearest-text.js';

export interface WriteScope {
  protectedFolders?: ProtectedFolder[];
  /** Told of each file that is written, by its path from the child's folder. */
  changed(path: string): void;
}

export function writeFile(args: Arguments, access: Access, { changed, protectedFolders = [] }: WriteScope): string {
  const given = args.text('path');
  const content = args.text('content');
  const path = access.resolve(given, 'write');
  if (path === access.root) throw new Error('The path must name a file.');
  const old = existsSync(path) ? textToChange(path, given) : '';
  if (access.holdsSecret(path, old)) throw secretError(given);
  // The model read this mark where the file has a key, which writing its text back would destroy.
  if (old && content.split(REDACTED).length > old.split(REDACTED).length) {
    throw new Error(
      `${REDACTED} stands for text that is hidden from you. Change ${given} with edit_file, so that it stays.`,
    );
  }
  const text = inStyleOf(old, content);
  requireUnprotected(protectedFolders, path, text);
  replaceFile(path, () => text);
  changed(access.show(path));
  return `Wrote ${Buffer.byteLength(text)} bytes to ${given}.`;
}

export function editFile(args: Arguments, access: Access, { changed, protectedFolders = [] }: WriteScope): string {
  const given = args.text('path');
  const [before, after] = [args.text('old_string'), args.text('new_string')];
  if (before === '') throw new Error('old_string is empty. To create a file, use write_file.');
  if (before === after) throw new Error('old_string and new_string are the same.');
  const path = access.resolve(given, 'write');
  if (statSync(path).isDirectory()) throw new Error('The path must name a file.');

  let count = 0;
  replaceFile(path, () => {
    const text = textToChange(path, given);
    if (access.holdsSecret(path, text)) throw secretError(given);
    // A model sees no carriage returns, so its line breaks stand for either kind.
    const pattern = new RegExp(before.split(/\r?\n/).map(escapeRegExp).join('\\r?\\n'), 'g');
    count = text.match(pattern)?.length ?? 0;
    if (count === 0) throw new Error(`old_string is not in ${given}. ${nearestText(text, before)}`);
    if (count > 1 && !args.flag('replace_all')) {
      throw new Error(`old_string occurs ${count} times in ${given}. Add the lines around it, or set replace_all.`);
    }
    const edited = text.replace(pattern, (_, at) => (endsInCrlf(text, at) ? after.replace(/\r?\n/g, '\r\n') : after));
    requireUnprotected(protectedFolders, path, edited);
    return edited;
  });
  changed(access.show(path));
  return `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${given}.`;
}

function textToChange(path: string, given: string): string {
  const bytes = readBytes(path);
  const cause = whyNotUtf8(bytes);
  if (cause) throw new Error(`${given} is not UTF-8 text (${cause}), and this would damage it, so it is unchanged.`);
  return bytes.toString();
}

/** Of the line at this place or, if that is the last and has no end, of the one before. */
function endsInCrlf(text: string, at: number): boolean {
  const end = text.indexOf('\n', at);
  return text[(end < 0 ? text.lastIndexOf('\n') : end) - 1] === '\r';
}
