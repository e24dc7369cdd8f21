import { stringify } from 'yaml';
import type { TextFormat } from '../config/tasks/format.js';
import { jsonLine } from '../util/terminal-safe.js';
import { joinedObject, type Marked, type Shape } from './columns.js';
import { csvFormatter } from './csv.js';

export interface Formatter {
  format(result: Marked): string;
  /** What follows the last result. */
  end?(): string;
}

/** Writes results in one of the formats that tasks are read from. Plain lines become TSV. */
export function dataFormatter(format: TextFormat, shape: Shape, all?: Iterable<Marked>): Formatter {
  const objectOf = shape.joined ? joinedObject(shape) : (result: Marked): object => result;
  let count = 0;
  switch (format) {
    case 'jsonl':
      return { format: (result) => jsonLine(objectOf(result)) };
    case 'json':
      return {
        format: (result) => `${count++ === 0 ? '[' : ','}\n  ${jsonLine(objectOf(result)).trimEnd()}`,
        end: () => (count === 0 ? '[]\n' : '\n]\n'),
      };
    case 'yaml':
      return { format: (result) => yamlOf(objectOf(result)) };
    case 'csv':
      return { format: csvFormatter(shape, shape.joined?.table?.delimiter ?? ',', all) };
    case 'tsv':
    case 'lines':
      return { format: csvFormatter(shape, '\t', all) };
  }
}

/** The library's blocks lose the spaces of a text that has only blank lines. */
const yamlOf = (item: object): string =>
  stringify([item], { lineWidth: 0, blockQuote: !/"( |\\[nt])+"/.test(JSON.stringify(item)) });

/** A table's own separator, such as a semicolon, is kept only for a table of the same format. */
export function withCommas(shape: Shape): Shape {
  const { joined } = shape;
  return joined?.table ? { ...shape, joined: { ...joined, table: { ...joined.table, delimiter: ',' } } } : shape;
}

export function* formatted({ format, end }: Formatter, results: Iterable<Marked>): Generator<string> {
  for (const result of results) yield format(result);
  if (end) yield end();
}
