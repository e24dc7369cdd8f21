import { MAX_NESTING, MAX_TASK_CHARS } from '../../contract/limits.js';
import { messageOf } from '../../util/errors.js';
import { type Item, type Source, TOO_LONG } from './source.js';

/**
 * Streams JSON Lines, a JSON list, and the indented objects that `jq` prints. It only finds where each item ends, and
 * leaves the rest to `JSON.parse`.
 */
export async function* readJson(source: Source): AsyncGenerator<Item> {
  let line = 1;
  /** Where the list around the items opened, and where the current item did; 0 outside one. */
  let listLine = 0;
  let itemLine = 0;
  let text = '';
  let depth = 0;
  let inString = false;
  let escaped = false;

  for await (const chunk of source.chunks) {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const char = chunk[at] as string;
      if (char === '\n') {
        if (inString)
          throw source.refuse(
            line,
            'A string is not closed on this line. Check its quotes, and write a line break as \\n.',
          );
        line++;
        continue;
      }
      if (itemLine === 0) {
        if (char === '[' && listLine === 0) listLine = line;
        else if (char === ']' && listLine > 0) listLine = 0;
        else if (char === '{' || char === '"') [itemLine, start] = [line, at];
        else if (!/[\s,]/.test(char)) throw source.refuse(line, strayText(chunk.slice(at)));
        if (itemLine === 0) continue;
      }

      if (escaped) escaped = false;
      else if (char === '"') inString = !inString;
      else if (inString) escaped = char === '\\';
      else if (char === '{' || char === '[') depth++;
      else if (char === '}' || char === ']') depth--;

      if (depth > MAX_NESTING)
        throw source.refuse(itemLine, `A task may nest at most ${MAX_NESTING} levels. Is a } missing?`);
      if (depth > 0 || inString) continue;
      yield { value: parseItem(text + chunk.slice(start, at + 1), itemLine, source), line: itemLine };
      [itemLine, text] = [0, ''];
    }
    if (itemLine > 0) text += chunk.slice(start);
    if (text.length > MAX_TASK_CHARS) throw source.refuse(itemLine, `${TOO_LONG}. Is a } missing?`);
  }
  if (itemLine > 0) throw source.refuse(itemLine, 'The task that starts here is never closed. Is a } missing?');
  if (listLine > 0) throw source.refuse(listLine, 'The list that starts here is never closed. Is the file cut short?');
}

function strayText(rest: string): string {
  const found = JSON.stringify(rest.slice(0, 30).split('\n', 1)[0]);
  const hint = /^(\/[/*]|#)/.test(rest) ? 'JSON has no comments.' : 'For another format, pass --input-format.';
  return `Expected a JSON object or string, not ${found}. ${hint}`;
}

function parseItem(text: string, line: number, source: Source): unknown {
  try {
    return JSON.parse(text, /\d{16}/.test(text) ? keepingDigits(text) : undefined);
  } catch (error) {
    const [, cause = messageOf(error), position = 0] = /^(.*) in JSON at position (\d+)/s.exec(messageOf(error)) ?? [];
    const linesBefore = text.slice(0, Number(position)).split('\n').length - 1;
    throw source.refuse(line + linesBefore, `Not valid JSON: ${cause.replace(/\s+/g, ' ')}.`);
  }
}

/** A long run of digits is nearly always an id, which rounding would turn into another. `6.02e23` is not one. */
function keepingDigits(text: string): (key: string, value: unknown) => unknown {
  const ids = new Set(text.match(/(?<=[:,[]\s*)-?\d{16,}(?=\s*[,\]}])/g)?.map(Number));
  return (key, value) => {
    if (!ids.has(value as number) || Number.isSafeInteger(value)) return value;
    throw new Error(`the number in "${key}" is too long to keep exactly, so put it in quotes`);
  };
}
