import { messageOf } from '../../src/contract/errors.js';

const MAX_OUTPUT_CHARS = 60_000;
const TAIL_CHARS = 5000;

/** Whatever a tool returned, as text that every store and model server takes. */
export function toContent(value: unknown): string {
  const text = typeof value === 'string' ? value : toJson(value);
  const kept =
    text.length <= MAX_OUTPUT_CHARS
      ? text
      : `${text.slice(0, MAX_OUTPUT_CHARS - TAIL_CHARS)}\n[Shortened: ${text.length - MAX_OUTPUT_CHARS} characters are left out here.]\n${text.slice(-TAIL_CHARS)}`;
  return kept.toWellFormed().replaceAll('\0', '␀');
}

function toJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? '';
  } catch (error) {
    throw new Error(`The tool ran, but what it returned is neither text nor JSON: ${messageOf(error)}`);
  }
}
