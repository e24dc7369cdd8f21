import { attempt } from './errors.js';
import { fieldsIn, valueAt } from './fields.js';

const sorted = (_: string, value: unknown): unknown =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Equal for answers that differ only in letter case, spacing, a full stop, quotes or emphasis, or how JSON is laid out. */
export function canonical(answer: string): string {
  const bare = answer
    .trim()
    .replace(/^```\w*\n(.*)\n```$/s, '$1')
    .replace(/\.$/, '')
    .replace(/^(\*\*|[`"'])(.+)\1$/s, '$2')
    .replace(/\.$/, '');
  // A long number would lose its last digits as JSON.
  const json = /^[[{]/.test(bare) ? attempt(() => JSON.stringify(JSON.parse(bare), sorted)) : undefined;
  return (json ?? bare.replace(/^(-?\d+)(?:\.0+|(\.\d*?)0+)$/, '$1$2')).toLowerCase().replace(/\s+/g, ' ').trim();
}

export const asText = (value: unknown): string =>
  typeof value === 'string' ? value : value === null || value === undefined ? '' : JSON.stringify(value);

export interface Difference {
  /** Such as `vendor.name`. It is empty for an answer that is compared as a whole. */
  field: string;
  expected: string;
  given: string;
}

const differs = ({ expected, given }: Difference): boolean =>
  expected !== given && canonical(expected) !== canonical(given);

/**
 * Nothing if the answer is right. Of structured output, only the fields that `expected` names are compared. One that has
 * a single field may also be right by that field's value.
 */
export function differences(expected: string, answer: { output: string; structured: unknown }): Difference[] {
  const { output, structured } = answer;
  const wanted: unknown =
    structured === null || !/^\s*\{/.test(expected) ? undefined : attempt(() => JSON.parse(expected));
  const named = fieldsIn(wanted).map((field) => ({
    field: field.join('.'),
    expected: asText(valueAt(wanted, field)),
    given: asText(valueAt(structured, field)),
  }));
  const wrong = named.filter(differs);
  if (named.length > 0 && wrong.length === 0) return [];
  const values = Object.values(structured ?? {});
  const whole = { field: '', expected, given: asText(values.length === 1 ? values[0] : (structured ?? output)) };
  if (!differs(whole)) return [];
  return named.length > 0 ? wrong : [whole];
}
