import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { firstFew } from '../util/text.js';
import { invalid } from './errors.js';
import { describeIssues } from './tool.js';

/** An object whose unknown keys are errors that name the nearest known key. */
export function strictObject<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => unknownName('key', key, Object.keys(shape))).join(' ')
        : undefined,
  });
}

export function parse<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw invalid(describeIssues(parsed.error.issues));
  return parsed.data;
}

const MAX_LISTED = 40;

export function unknownName(kind: string, name: string, known: readonly string[]): string {
  const typed = name.slice(0, 80);
  // People stop after a name's first word, as in "claude" for "claude-code".
  const distanceTo = (other: string): number =>
    other.startsWith(`${typed}-`) ? 0 : distance(typed.toLowerCase(), other.toLowerCase());
  const [nearest] = known
    .map((candidate) => ({ candidate, distance: distanceTo(candidate) }))
    .sort((a, b) => a.distance - b.distance);
  const isNear = nearest && nearest.distance <= Math.max(typed.length > 3 ? 2 : 1, typed.length / 3);
  const listed = firstFew(known, MAX_LISTED);
  const hint = isNear
    ? `the nearest known one is "${nearest.candidate}"`
    : nearest
      ? `the known ones are ${listed}`
      : 'none is defined';
  return `Unknown ${kind} ${JSON.stringify(typed)}; ${hint}.`;
}

const MS_PER_UNIT = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/gi;
export const NEEDS_UNIT = 'Expected a duration with a unit, such as 90s or 5m';

/** `90s`, `5m` or `1h30m`, as milliseconds. */
export const durationText = z
  .string(NEEDS_UNIT)
  .refine((text) => text.trim() !== '' && text.trim().replace(DURATION_PART, '') === '', NEEDS_UNIT)
  .transform((text) =>
    [...text.toLowerCase().matchAll(DURATION_PART)].reduce(
      (sum, [, amount, unit]) => sum + Number(amount) * MS_PER_UNIT[unit as keyof typeof MS_PER_UNIT],
      0,
    ),
  );

/** Programs may give milliseconds too. The upper limit is that of a timer. */
export const duration = z.union([z.number(), durationText], NEEDS_UNIT).pipe(
  z
    .number()
    .positive('Expected a duration above zero')
    .max(24 * MS_PER_UNIT.d, 'Expected at most 24d'),
);
