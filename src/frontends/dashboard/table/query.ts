// Filters, sorts and counts the rows of a table.
import type { Column, Marked } from '../../../output/columns.js';
import { asText } from '../../../util/answers.js';
import { escapeRegExp, head } from '../../../util/text.js';
import type { ValuesPage } from '../api.js';

export interface Query {
  /** Each of its words must be in some cell. */
  search?: string;
  /** By column, a filter as `testOf` reads it. */
  where?: Record<string, string>;
  wrong?: boolean;
  sort?: string;
  descending?: boolean;
}

const MAX_VALUES = 100;
const MAX_VALUE_CHARS = 200;
const NUMBER = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i;
const COMPARISONS: Record<string, (cell: number, bound: number) => boolean> = {
  '<': (cell, bound) => cell < bound,
  '<=': (cell, bound) => cell <= bound,
  '>': (cell, bound) => cell > bound,
  '>=': (cell, bound) => cell >= bound,
};

/** A spreadsheet's numbers are text. */
const numberIn = (text: string): number => (NUMBER.test(text) ? Number(text) : Number.NaN);

/** A list, such as a row's tags, counts for each of its items. */
const itemsOf = (value: unknown): string[] =>
  Array.isArray(value) ? (value.length > 0 ? value.map(asText) : ['']) : [asText(value)];

/** `=text` is the whole of a cell or of a list's item, `>5` compares numbers, and anything else is a part in any case. */
function testOf(filter: string): (value: unknown) => boolean {
  if (filter.startsWith('=')) return (value) => itemsOf(value).includes(filter.slice(1));
  const [, sign = '', rest = ''] = /^([<>]=?)(.*)$/.exec(filter) ?? [];
  const [compare, bound] = [COMPARISONS[sign], numberIn(rest)];
  if (compare && !Number.isNaN(bound)) return (value) => compare(numberIn(asText(value)), bound);
  return containing(filter);
}

function containing(text: string): (value: unknown) => boolean {
  const part = new RegExp(escapeRegExp(text), 'i');
  return (value) => part.test(asText(value));
}

/** `columnOf` throws for a name that the table lacks. */
export function select(all: Marked[], columns: Column[], columnOf: (name: string) => Column, query: Query): Marked[] {
  const { search = '', where = {}, wrong, sort, descending } = query;
  const inAny = (among: Column[], test: (value: unknown) => boolean) => (row: Marked) =>
    among.some(({ value }) => test(value(row)));
  const tests = [
    ...(wrong ? [({ right }: Marked) => right === false] : []),
    ...Object.entries(where).map(([name, filter]) => inAny([columnOf(name)], testOf(filter))),
    ...(search.match(/\S+/g) ?? []).map((word) => inAny(columns, containing(word))),
  ];
  const rows = all.filter((row) => tests.every((test) => test(row)));
  return sort === undefined ? rows : sorted(rows, columnOf(sort), descending ? -1 : 1);
}

/** Numbers come before text, and empty cells are last either way. Equal rows keep their order. */
function sorted(rows: Marked[], { value }: Column, sign: 1 | -1): Marked[] {
  const keyed = rows.map((row) => {
    const text = asText(value(row)).trim();
    const number = numberIn(text);
    if (!Number.isNaN(number)) return { row, rank: 0, key: number };
    return { row, rank: text ? 1 : 2, key: head(text, MAX_VALUE_CHARS).toLowerCase() };
  });
  keyed.sort((a, b) => a.rank - b.rank || (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
  return keyed.map(({ row }) => row);
}

export function countValues(rows: Marked[], { value }: Column): ValuesPage {
  const counts = new Map<string, number>();
  for (const row of rows)
    for (const item of new Set(itemsOf(value(row)))) counts.set(item, (counts.get(item) ?? 0) + 1);
  const common = [...counts].sort(([, a], [, b]) => b - a).slice(0, MAX_VALUES);
  const values = common.map(([whole, count]) => {
    const text = head(whole, MAX_VALUE_CHARS);
    // A box holds one line, so a longer value is found by its start.
    const line = text.replace(/[\r\n].*/s, '');
    return { text, filter: line === whole ? `=${whole}` : line, count };
  });
  return { values, distinct: counts.size, matched: rows.length };
}
