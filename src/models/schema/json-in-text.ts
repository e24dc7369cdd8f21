import { attempt } from '../../util/errors.js';
import { isObject } from '../../util/objects.js';
import { distinct } from './keywords.js';

/** A fence that is never closed runs to the end, so the text is read only once. */
const FENCE = /```[\w-]*(.*?)(?:```[ \t]*$|(?!.))/gms;

/** The distinct JSON objects that a text gives as an answer: the whole text, or its fenced blocks. */
export function objectsIn(text: string): object[] {
  const whole = parseObject(text);
  if (whole) return [whole];
  const fenced = [...text.matchAll(FENCE)].flatMap<object>(([, body = '']) => parseObject(body) ?? []);
  // An object in the words around a fence is no answer by itself, but it puts the fenced one in doubt.
  const rival = fenced.length > 0 ? objectInProse(text.replace(FENCE, '')) : undefined;
  return distinct(rival && Object.keys(rival).length > 0 ? [...fenced, rival] : fenced);
}

export const objectInProse = (text: string): object | undefined =>
  parseObject(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1));

export function parseObject(text: string): Record<string, unknown> | undefined {
  const value: unknown = attempt(() => JSON.parse(text));
  return isObject(value) ? value : undefined;
}
