import { statSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { excerpt } from '../../src/contract/text.js';
import { isBinary, readBytes } from '../../src/files/io.js';
import { atAnyDepth, globMatcher, load, slashed } from '../../src/files/paths.js';
import { type Access, secretError } from '../../src/sandbox/access.js';
import { walk } from '../../src/sandbox/walk.js';
import type { Arguments } from '../../src/tools/arguments.js';
import { MAX_OUTPUT } from '../../src/tools/definitions.js';
import { decode, linesOf } from './read.js';

const MAX_RESULTS = 1000;
const MAX_LINE = 400;

export function glob(args: Arguments, access: Access): string {
  const pattern = args.text('pattern') || '**';
  const folder = args.text('path', '.');
  const scanned = (load('picomatch') as typeof import('picomatch')).scan(pattern, { unescape: true });
  if (scanned.negated) throw new Error('A pattern cannot begin with "!"; say which files you want.');
  const base = slashed(join(isAbsolute(scanned.base) ? '' : folder, scanned.base));
  const start = access.resolve(base, 'list');
  if (!scanned.isGlob && statSync(start, { throwIfNoEntry: false })?.isFile()) {
    return access.show(access.resolve(base, 'read'));
  }

  const rest = scanned.glob || '**';
  const matches = globMatcher(rest);
  const depth = rest.includes('**') ? undefined : rest.split('/').length;
  function* files(): Generator<string> {
    for (const { path } of walk(access, start, depth))
      if (matches(slashed(relative(start, path)))) yield access.show(path);
  }
  return list(files()) || `No files match.${depth ? ' A * stays within one folder; **/ searches all below.' : ''}`;
}

export function grep(args: Arguments, access: Access): string {
  const pattern = toRegExp(args.text('pattern'), args.flag('ignore_case'));
  const given = args.text('path', '.');
  const only = args.text('glob', '');
  const start = access.resolve(given, 'list');
  if (!statSync(start).isDirectory()) {
    const bytes = readBytes(access.resolve(given, 'read'));
    if (isBinary(bytes)) throw new Error(`${given} is not UTF-8 text, so it cannot be searched.`);
    const text = decode(bytes);
    if (access.holdsSecret(start, text)) throw secretError(given);
    return list(matchesIn(access.show(start), text, pattern)) || 'No matches.';
  }

  const wanted = globMatcher(atAnyDepth(only || '*'));
  const unread: string[] = [];
  function* matches(): Generator<string> {
    for (const { path, real } of walk(access, start)) {
      const name = access.show(path);
      if (only && !wanted(name) && !wanted(slashed(relative(start, path)))) continue;
      const text = textOf(real);
      if (text === undefined) unread.push(name);
      else if (!access.holdsSecret(real, text)) yield* matchesIn(name, text, pattern);
    }
  }
  const found = list(matches()) || 'No matches.';
  return unread.length
    ? `${found}\n[Too large or unreadable, so not searched: ${unread.slice(0, 10).join(', ')}]`
    : found;
}

function textOf(path: string): string | undefined {
  try {
    const bytes = readBytes(path);
    return isBinary(bytes) ? '' : decode(bytes);
  } catch {
    return undefined;
  }
}

function toRegExp(pattern: string, ignoreCase: boolean): RegExp {
  // Models bring this prefix from ripgrep.
  const source = pattern.replace(/^\(\?i\)/, '');
  try {
    return new RegExp(source, (ignoreCase || source !== pattern ? 'i' : '') + (/\\p\{/i.test(source) ? 'u' : ''));
  } catch (error) {
    throw new Error(
      `${(error as Error).message}. Put a backslash before any of ( ) [ ] { } . * + ? that is plain text.`,
    );
  }
}

function* matchesIn(name: string, text: string, pattern: RegExp): Generator<string> {
  let number = 0;
  for (const line of linesOf(text)) {
    number++;
    const at = line.search(pattern);
    if (at < 0) continue;
    const from = line.length > MAX_LINE ? Math.max(0, at - MAX_LINE / 4) : 0;
    const to = from + MAX_LINE;
    yield `${name}:${number}:${from > 0 ? '…' : ''}${excerpt(line, from, to)}${to < line.length ? '…' : ''}`;
  }
}

function list(results: Iterable<string>): string {
  const lines: string[] = [];
  let room = MAX_OUTPUT;
  for (const line of results) {
    room -= line.length + 1;
    if (room < 0 || lines.length === MAX_RESULTS) {
      lines.push(`[There are more than these ${lines.length}. Narrow the pattern or the path.]`);
      break;
    }
    lines.push(line);
  }
  return lines.join('\n');
}
