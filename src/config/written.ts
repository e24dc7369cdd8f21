import * as z from 'zod';
import { invalid } from '../contract/errors.js';
import { duration, durationText } from '../contract/parse.js';
import type { Price } from '../contract/price.js';
import { budgetSchema, effortSchema } from '../contract/request.js';
import { attempt } from '../util/errors.js';
import { isObject } from '../util/objects.js';
import { plain } from './text.js';

/** A person who writes `timeout: 90` may mean seconds or minutes, so only programs can leave the unit out. */
export const writtenDuration = durationText.pipe(z.any()).pipe(duration);

/** A budget with its counts read, where they are text such as `20k`. What cannot be read is left for its schema. */
export function withCounts(budget: unknown): unknown {
  if (!isObject(budget)) return budget;
  const read = ([key, value]: [string, unknown]): [string, unknown] =>
    typeof value === 'string' && /^(tokens|maxSteps|children)$/.test(key)
      ? [key, attempt(() => readCount(value)) ?? value]
      : [key, value];
  return Object.fromEntries(Object.entries(budget).map(read));
}

export const writtenBudgetSchema = z.preprocess(
  withCounts,
  budgetSchema.extend({ timeout: writtenDuration.optional() }),
);

export const writtenEffort = z.preprocess(
  (value) => (typeof value === 'string' ? plain(value).replace(/^extra/, 'x') : value),
  effortSchema,
);

const GROUPED = /^[1-9]\d{0,2}([,_' \u00a0\u202f])\d{3}(\1\d{3})*$/;

/** A whole number as people type it and spreadsheets save it: `20000`, `20,000`, `20k`, `1.5M` or `8.0`. */
export function readCount(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d{1,2})?) ?([km])$/i.exec(text) ?? [];
  if (amount) return Number(`${amount}e${/k/i.test(unit) ? 3 : 6}`);
  if (GROUPED.test(text)) return Number(text.replace(/\D/g, ''));
  if (/^\d(\.\d+)?e\+?\d+$/i.test(text) && Number.isInteger(Number(text))) return Number(text);
  // Three zeros after a point are thousands in some countries.
  if (/^\d+([.,]0{1,2})?$/.test(text)) return Number.parseInt(text, 10);
  throw invalid(`Expected a whole number such as 20000 or 20k, not ${JSON.stringify(text)}.`);
}

/** Dollars, with a decimal point or, where that cannot mean thousands, a decimal comma. */
export function readDollars(text: string): number {
  const amount = text.replace(/^\$\s*|\s*\$$/, '');
  if (/^\d*[.,]?\d+(e[-+]?\d+)?$/i.test(amount) && !GROUPED.test(amount)) return Number(amount.replace(',', '.'));
  throw invalid(`Expected dollars such as 0.50 or 1500, not ${JSON.stringify(text)}.`);
}

/** Dollars per million tokens of input and of output, as in `3,15`. */
export function readPrice(text: string): Price {
  const [, input, output] = /^\$?(\d*\.?\d+)\s*,\s*\$?(\d*\.?\d+)$/.exec(text) ?? [];
  if (input && output) return { input: Number(input), output: Number(output) };
  throw invalid(`Expected dollars per million input and output tokens, such as 3,15, not ${JSON.stringify(text)}.`);
}
