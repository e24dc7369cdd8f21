import { createReadStream } from 'node:fs';
import { invalid, type SubagentError } from '../../contract/errors.js';
import { MAX_TASK_CHARS } from '../../contract/limits.js';
import { MB, shortPath, unreadable, utf8 } from '../text.js';

export const TOO_LONG = `One task may hold at most ${MAX_TASK_CHARS / MB} MB`;

const HEAD_CHARS = 64 * 1024;

export interface Source {
  name: string;
  head: string;
  chunks: AsyncIterable<string>;
  refuse(line: number, cause: string): SubagentError;
}

export interface Item {
  value: unknown;
  line: number;
}

/** `-` is standard input. Unless the text is `verbatim`, every line end becomes `\n`. */
export async function openSource(file: string, verbatim: boolean): Promise<Source> {
  const name = file === '-' ? 'standard input' : shortPath(file);
  const rest = verbatim ? decode(file, name) : withPlainLineEnds(decode(file, name));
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
  return { name, head, chunks: chunks(), refuse: (line, cause) => invalid(`${name}:${line}: ${cause}`) };
}

async function* decode(file: string, name: string): AsyncGenerator<string, void> {
  const decoder = utf8();
  try {
    for await (const bytes of file === '-' ? process.stdin : createReadStream(file)) {
      yield decoder.decode(bytes, { stream: true });
    }
    yield decoder.decode();
  } catch (error) {
    throw unreadable(name, error);
  }
}

async function* withPlainLineEnds(chunks: AsyncIterable<string>): AsyncGenerator<string, void> {
  let afterReturn = false;
  for await (const chunk of chunks) {
    yield (afterReturn ? chunk.replace(/^\n/, '') : chunk).replace(/\r\n?/g, '\n');
    afterReturn = chunk.endsWith('\r');
  }
}
