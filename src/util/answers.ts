import { attempt } from './errors.js';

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

/** Structured output with one field may also be right by that field's value. */
export function isRight(expected: string, { output, structured }: { output: string; structured: unknown }): boolean {
  const values = structured === null ? [] : Object.values(structured as object);
  const answers = structured === null ? [output] : [structured, ...(values.length === 1 ? values : [])];
  return answers.some(
    (each) => canonical(typeof each === 'string' ? each : JSON.stringify(each)) === canonical(expected),
  );
}
