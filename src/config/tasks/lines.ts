import { MAX_TASK_CHARS } from '../../contract/limits.js';
import { type Item, type Source, TOO_LONG } from './source.js';

/** Items between NULs are taken exactly. Lines lose the space around them, and blank ones are skipped. */
export async function* readLines(source: Source, separator: '\n' | '\0'): AsyncGenerator<Item> {
  let line = 0;
  for await (const batch of split(source.chunks, separator)) {
    for (const text of batch) {
      line++;
      if (text.length > MAX_TASK_CHARS) throw source.refuse(line, `${TOO_LONG}.`);
      if (text.includes('\0'))
        throw source.refuse(line, 'It holds a NUL. Pass -0 if NULs separate the items, or save it as UTF-8.');
      if (text.trim() !== '') yield { value: separator === '\n' ? text.trim() : text, line };
    }
  }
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
