import { messageOf } from '../../util/errors.js';
import { excerpt, MAX_WORD } from '../../util/text.js';

const MAX_OUTPUT_CHARS = 60_000;
const TAIL_CHARS = 5000;

export function toContent(value: unknown): string {
  const text = typeof value === 'string' ? value : toJson(value);
  const kept = text.length <= MAX_OUTPUT_CHARS + 2 * MAX_WORD ? text : shorten(text);
  return kept.toWellFormed().replaceAll('\0', '␀');
}

function shorten(text: string): string {
  const start = excerpt(text, 0, MAX_OUTPUT_CHARS - TAIL_CHARS);
  const end = excerpt(text, text.length - TAIL_CHARS);
  return `${start}\n[Shortened: ${text.length - start.length - end.length} characters are left out here.]\n${end}`;
}

function toJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? '';
  } catch (error) {
    throw new Error(`The tool ran, but what it returned is neither text nor JSON: ${messageOf(error)}`);
  }
}
