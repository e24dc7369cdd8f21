import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { invalid, type SubagentError } from '../../contract/errors.js';
import { MAX_TASK_CHARS } from '../../contract/limits.js';
import type { Json } from '../../contract/message.js';
import { MB, shortPath, unreadable, utf8 } from '../text.js';

export const TOO_LONG = `One task may hold at most ${MAX_TASK_CHARS / MB} MB`;

const HEAD_CHARS = 64 * 1024;

export interface Source {
  name: string;
  head: string;
  chunks: AsyncIterable<string>;
  /** How the file was saved, which `head` and `chunks` no longer show. */
  saved: { hasBom: boolean; lineEnd: string };
  refuse(line: number, cause: string): SubagentError;
}

export interface Item {
  value: unknown;
  /** The row with every column, and its cells as they stand in the file. */
  written?(): Json;
  /** Of a table's row, in the order of its columns. */
  cells?: string[];
  line: number;
}

export interface Column {
  key: string;
  title: string;
}

export interface Items {
  items: AsyncIterable<Item> | Iterable<Item>;
  table?: { delimiter: string; columns: Column[] };
}

export const nameOf = (file: string): string => (file === '-' ? 'standard input' : shortPath(file));

export const streamOf = (file: string): Readable => (file === '-' ? process.stdin : createReadStream(file));

/** `-` is standard input. Unless the text is `verbatim`, every line end becomes `\n`. */
export async function openSource(file: string, verbatim: boolean): Promise<Source> {
  const name = nameOf(file);
  const saved = { hasBom: false, lineEnd: '\n' };
  const text = decode(file, name, saved);
  const rest = verbatim ? text : withPlainLineEnds(text);
  let head = '';
  while (head.length < HEAD_CHARS) {
    const next = await rest.next();
    if (next.done) break;
    head += next.value;
  }
  async function* chunks(): AsyncGenerator<string> {
    try {
      yield head;
      yield* rest;
    } finally {
      await rest.return();
    }
  }
  return { name, head, saved, chunks: chunks(), refuse: (line, cause) => invalid(`${name}:${line}: ${cause}`) };
}

async function* decode(file: string, name: string, saved: Source['saved']): AsyncGenerator<string, void> {
  const decoder = utf8();
  let isFirst = true;
  try {
    for await (const bytes of streamOf(file)) {
      if (isFirst) Object.assign(saved, savedAs(bytes));
      isFirst = false;
      yield decoder.decode(bytes, { stream: true });
    }
    yield decoder.decode();
  } catch (error) {
    throw unreadable(name, error);
  }
}

const savedAs = (start: Buffer): Source['saved'] => ({
  hasBom: start.toString('utf8', 0, 3) === '\ufeff',
  lineEnd: start[start.indexOf('\n') - 1] === 0x0d ? '\r\n' : '\n',
});

async function* withPlainLineEnds(chunks: AsyncIterable<string>): AsyncGenerator<string, void> {
  let afterReturn = false;
  for await (const chunk of chunks) {
    yield (afterReturn ? chunk.replace(/^\n/, '') : chunk).replace(/\r\n?/g, '\n');
    afterReturn = chunk.endsWith('\r');
  }
}
