import { statSync } from 'node:fs';
import { Unreadable } from '../../src/contract/errors.js';
import { attempt } from '../../src/util/errors.js';
import { readBytes } from '../../src/util/files/io.js';
import { inside, slashed } from '../../src/util/files/paths.js';
import { excerpt } from '../../src/util/text.js';
import { type Access, secretError } from '../../src/workspace/sandbox/access.js';
import { type Found, walk } from '../../src/workspace/sandbox/walk.js';
import type { Arguments } from '../../src/workspace/tools/arguments.js';
import { linesOf } from '../../src/workspace/tools/lines.js';
import { decode } from './encoding.js';
import { fileFilter } from './globs.js';
import { listed, MAX_RESULTS } from './listing.js';
import { matchesIn, mayMatch, type Search } from './ripgrep.js';
import { Skipped } from './skipped.js';

const MAX_LINE = 400;
const MAX_CONTEXT = 50;
/** The paths that one command takes, well within each system's limit. */
const PATH_CHARS = process.platform === 'win32' ? 24_000 : 200_000;
const TEXT_CHARS = 2 ** 21;
/** Reading this many files costs about as much as starting ripgrep to pick among them. */
const FEW_FILES = 100;

interface Text {
  name: string;
  text: string;
}

interface Shown {
  context: number;
  filesOnly: boolean;
}

export async function grep(args: Arguments, access: Access, signal: AbortSignal): Promise<string> {
  const { rgPath } = await import('@vscode/ripgrep');
  const search: Search = { rgPath, pattern: args.text('pattern'), ignoreCase: args.flag('ignore_case'), signal };
  const shown = { context: Math.min(args.count('context', 0), MAX_CONTEXT), filesOnly: args.flag('files_only') };
  const limit = args.count('limit', MAX_RESULTS);
  const given = args.text('path', '.');
  const only = args.text('glob', '');
  const start = access.resolve(given, 'list');
  if (!statSync(start).isDirectory()) {
    const text = decode(readBytes(access.resolve(given, 'read')));
    if (text === undefined) throw new Unreadable(`${given} is not UTF-8 text, so it cannot be searched.`);
    if (access.holdsSecret(start, text)) throw secretError(given);
    return (await listed(matches(search, [{ name: access.show(start), text }], shown), limit)) || 'No matches.';
  }

  const isWanted = only && fileFilter(only.replaceAll(inside(access.root, ''), '/'));
  const above = inside(start, '').length;
  const skipped = new Skipped(access);
  let searched = 0;
  function* files(): Generator<Found> {
    for (const file of walk(access, start, { skipped: skipped.add })) {
      if (isWanted && !isWanted([access.show(file.path), slashed(file.path.slice(above))])) continue;
      searched++;
      yield file;
    }
  }
  function* textsOf(found: Found[]): Generator<Text> {
    for (const { path, real } of found) {
      const bytes = attempt(() => readBytes(real));
      const text = bytes && decode(bytes);
      if (text === undefined) skipped.add(bytes ? 'binary' : 'unreadable', path);
      else if (access.holdsSecret(real, text)) skipped.add('secret', path);
      else yield { name: access.show(path), text };
    }
  }
  async function* lines(): AsyncGenerator<string> {
    for await (const found of candidates(search, files()))
      for (const texts of batches(textsOf(found), TEXT_CHARS, ({ text }) => text)) yield* matches(search, texts, shown);
  }
  const found = await listed(lines(), limit);
  const none = only && searched === 0 ? `No file matches the glob ${only}, so nothing was searched.` : 'No matches.';
  return (found || none) + skipped.notes(found !== '');
}

/** The files that may hold a match, in order. ripgrep looks through one batch while the walk finds the next. */
async function* candidates(search: Search, files: Iterable<Found>): AsyncGenerator<Found[]> {
  let previous: Promise<Found[]> | undefined;
  for (const batch of batches(files, PATH_CHARS, ({ real }) => real)) {
    const paths = batch.map(({ real }) => real);
    // ripgrep would not find such a pattern in a file that is not UTF-8.
    const canPick = batch.length > FEW_FILES && !/[\u0080-\u00ff]/.test(search.pattern);
    const picked = canPick ? mayMatch(search, paths) : Promise.resolve(new Set(paths));
    const next = picked.then((kept) => batch.filter(({ real }) => kept.has(real)));
    // The listing may be full before this one is asked for.
    next.catch(() => {});
    if (previous) yield previous;
    previous = next;
  }
  if (previous) yield previous;
}

/** Matches the texts as one, since each run of ripgrep costs a process. */
async function* matches(search: Search, texts: Text[], { context, filesOnly }: Shown): AsyncGenerator<string> {
  const joined = texts.map(({ text }) => (!text || text.endsWith('\n') ? text : `${text}\n`)).join('');
  const found = await matchesIn(search, joined, filesOnly ? undefined : MAX_RESULTS + 1);
  const offsets = new Map(found.map(({ line, offset }) => [line, offset]));
  let first = 0;
  for (const { name, text } of texts) {
    const lines = [...linesOf(text)];
    const offsetAt = (index: number): number | undefined => offsets.get(first + index);
    const show = (index: number): string => {
      const mark = offsetAt(index) === undefined ? '-' : ':';
      return `${name}${mark}${index + 1}${mark}${around(lines[index] as string, offsetAt(index) ?? 0)}`;
    };
    const hits = [...lines.keys()].filter((index) => offsetAt(index) !== undefined);
    if (filesOnly && hits.length > 0) yield name;
    let shownTo = 0;
    for (const [place, hit] of filesOnly ? [] : hits.entries()) {
      const from = Math.max(shownTo, hit - context);
      shownTo = Math.min(hit + context + 1, hits[place + 1] ?? lines.length);
      yield Array.from({ length: shownTo - from }, (_, index) => show(from + index)).join('\n');
    }
    first += lines.length;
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
