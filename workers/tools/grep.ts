import { statSync } from 'node:fs';
import { excerpt } from '../../src/contract/text.js';
import { isBinary, readBytes } from '../../src/files/io.js';
import { atAnyDepth, globMatcher, inside, slashed } from '../../src/files/paths.js';
import { type Access, secretError } from '../../src/sandbox/access.js';
import { type Found, walk } from '../../src/sandbox/walk.js';
import type { Arguments } from '../../src/tools/arguments.js';
import { listed } from './listing.js';
import { decode, linesOf } from './read.js';
import { matchesIn, mayMatch, type Search } from './ripgrep.js';

const MAX_LINE = 400;
/** The paths that one command takes, well within each system's limit. */
const PATH_CHARS = process.platform === 'win32' ? 24_000 : 200_000;
const TEXT_CHARS = 2 ** 21;
/** Reading this many files costs about as much as starting ripgrep to pick among them. */
const FEW_FILES = 100;

interface Text {
  name: string;
  text: string;
}

export async function grep(args: Arguments, access: Access, signal: AbortSignal): Promise<string> {
  const { rgPath } = await import('@vscode/ripgrep');
  const search: Search = { rgPath, pattern: args.text('pattern'), ignoreCase: args.flag('ignore_case'), signal };
  const given = args.text('path', '.');
  const only = args.text('glob', '');
  const start = access.resolve(given, 'list');
  if (!statSync(start).isDirectory()) {
    const bytes = readBytes(access.resolve(given, 'read'));
    if (isBinary(bytes)) throw new Error(`${given} is not UTF-8 text, so it cannot be searched.`);
    const text = decode(bytes);
    if (access.holdsSecret(start, text)) throw secretError(given);
    return (await listed(matchingLines(search, [{ name: access.show(start), text }]))) || 'No matches.';
  }

  const wanted = only && globMatcher(atAnyDepth(only));
  const above = inside(start, '').length;
  const unread: string[] = [];
  function* files(): Generator<Found> {
    for (const file of walk(access, start))
      if (!wanted || wanted(access.show(file.path)) || wanted(slashed(file.path.slice(above)))) yield file;
  }
  function* textsOf(found: Found[]): Generator<Text> {
    for (const { path, real } of found) {
      const text = textOf(real);
      if (text === undefined) unread.push(access.show(path));
      else if (text && !access.holdsSecret(real, text)) yield { name: access.show(path), text };
    }
  }
  async function* lines(): AsyncGenerator<string> {
    for await (const found of candidates(search, files()))
      for (const texts of batches(textsOf(found), TEXT_CHARS, ({ text }) => text)) yield* matchingLines(search, texts);
  }
  const found = (await listed(lines())) || 'No matches.';
  return unread.length
    ? `${found}\n[Too large or unreadable, so not searched: ${unread.slice(0, 10).join(', ')}]`
    : found;
}

/** The files that may hold a match, in order. ripgrep looks through one batch while the walk finds the next. */
async function* candidates(search: Search, files: Iterable<Found>): AsyncGenerator<Found[]> {
  let previous: Promise<Found[]> | undefined;
  for (const batch of batches(files, PATH_CHARS, ({ real }) => real)) {
    const paths = batch.map(({ real }) => real);
    const picked = batch.length > FEW_FILES ? mayMatch(search, paths) : Promise.resolve(new Set(paths));
    const next = picked.then((kept) => batch.filter(({ real }) => kept.has(real)));
    // The listing may be full before this one is asked for.
    next.catch(() => {});
    if (previous) yield previous;
    previous = next;
  }
  if (previous) yield previous;
}

/** Matches the texts as one, since each run of ripgrep costs a process. */
async function* matchingLines(search: Search, texts: Text[]): AsyncGenerator<string> {
  const joined = texts.map(({ text }) => (!text || text.endsWith('\n') ? text : `${text}\n`)).join('');
  const offsets = new Map((await matchesIn(search, joined)).map(({ line, offset }) => [line, offset]));
  let overall = 0;
  for (const { name, text } of texts) {
    let number = 0;
    for (const line of linesOf(text)) {
      const offset = offsets.get(overall++);
      number++;
      if (offset !== undefined) yield `${name}:${number}:${around(line, offset)}`;
    }
  }
}

function around(line: string, byte: number): string {
  if (line.length <= MAX_LINE) return line;
  const from = Math.max(0, Buffer.from(line).toString('utf8', 0, byte).length - MAX_LINE / 4);
  const to = from + MAX_LINE;
  return `${from > 0 ? '…' : ''}${excerpt(line, from, to)}${to < line.length ? '…' : ''}`;
}

function* batches<Item>(items: Iterable<Item>, chars: number, textOf: (item: Item) => string): Generator<Item[]> {
  let batch: Item[] = [];
  let size = 0;
  for (const item of items) {
    batch.push(item);
    size += textOf(item).length;
    if (size < chars) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

function textOf(path: string): string | undefined {
  try {
    const bytes = readBytes(path);
    return isBinary(bytes) ? '' : decode(bytes);
  } catch {
    return undefined;
  }
}
