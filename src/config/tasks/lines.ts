import { existsSync } from 'node:fs';
import { MAX_TASK_CHARS } from '../../contract/limits.js';
import { type Item, type Source, TOO_LONG } from './source.js';

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/** Items between NULs are taken exactly. Blank ones are skipped. */
export async function* readLines(source: Source, separator: '\n' | '\0'): AsyncGenerator<Item> {
  let line = 0;
  for await (const batch of split(source.chunks, separator)) {
    for (const text of batch) {
      line++;
      if (text.length > MAX_TASK_CHARS) throw source.refuse(line, `${TOO_LONG}.`);
      if (text.includes('\0'))
        throw source.refuse(line, 'It holds a NUL. Pass -0 if NULs separate the items, or save it as UTF-8.');
      if (text.trim() !== '') yield { value: separator === '\n' ? meantBy(text) : text, line };
    }
  }
}

/** A line is trimmed, unless it is a file's name as `ls` or git prints one. */
function meantBy(line: string): string {
  const [trimmed, name] = [line.trim(), unquoted(line)];
  return name !== trimmed && existsSync(name) ? name : trimmed;
}

/** Git quotes a name that is not plain ASCII, and escapes its bytes as C does. */
function unquoted(line: string): string {
  if (!line.startsWith('"') || !line.endsWith('"') || !line.includes('\\')) return line;
  const bytes = Buffer.from(line.slice(1, -1))
    .toString('latin1')
    .replace(/\\(?:([0-7]{3})|(.))/g, (_, octal, char) =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[char] ?? char),
    );
  return Buffer.from(bytes, 'latin1').toString();
}

async function* split(chunks: AsyncIterable<string>, separator: string): AsyncGenerator<string[]> {
  let open = '';
  for await (const chunk of chunks) {
    const parts = chunk.split(separator);
    parts[0] = open + parts[0];
    open = parts.pop() ?? '';
    yield parts;
    if (open.length > MAX_TASK_CHARS) break;
  }
  yield [open];
}
