import { stringify } from 'yaml';
import { QUOTED } from '../../../config/tasks/header.js';
import type { Layout } from '../../../config/tasks.js';
import type { SubagentResult } from '../../../contract/result.js';
import { isObject } from '../../../util/objects.js';
import { BYTE_ORDER_MARK, cell } from './csv.js';
import type { Formatter } from './results.js';
import { jsonLine } from './text.js';

/** Tables often say "none" in this way, and it is no formula. */
const NO_VALUE = '-';

type Fields = [name: string, value: unknown][];

/** Writes each input row again, in a file of the same kind, with its answer and its stop reason after its own fields. */
export function joinFormatter(layout: Layout, schemaFields: string[]): Formatter {
  const answerOf = (result: SubagentResult): Fields => [
    ...answerFields(result, schemaFields),
    ['stopReason', result.stopReason],
  ];
  const objectOf = (result: SubagentResult): object => {
    const own = Object.entries(rowOf(result)).filter(([name]) => name !== QUOTED);
    const taken = own.map(([name]) => name);
    return Object.fromEntries([...own, ...answerOf(result).map(([name, value]) => [freeName(name, taken), value])]);
  };
  let count = 0;
  switch (layout.format) {
    case 'jsonl':
      return { format: (result) => jsonLine(objectOf(result)) };
    case 'json':
      return {
        format: (result) => `${count++ === 0 ? '[' : ','}\n  ${jsonLine(objectOf(result)).trimEnd()}`,
        end: () => (count === 0 ? '[]\n' : '\n]\n'),
      };
    case 'yaml':
      return { format: (result) => stringify([objectOf(result)], { lineWidth: 0 }) };
    default:
      return tableFormatter(layout, answerOf);
  }
}

function tableFormatter(
  { format, table, hasBom, lineEnd }: Layout,
  answerOf: (result: SubagentResult) => Fields,
): Formatter {
  const delimiter = table?.delimiter ?? (format === 'csv' ? ',' : '\t');
  // A spreadsheet may take any of these for the separator, and what follows for a formula.
  const needsQuotes = (text: string): boolean => text.includes(delimiter) || /["\n]|[,;\t]\s*[=+\-@]/.test(text);
  const line = (values: unknown[]): string =>
    values.map((value) => (value === NO_VALUE ? value : cell(value, needsQuotes))).join(delimiter) + lineEnd;
  let columns: NonNullable<Layout['table']>['columns'] | undefined;
  return {
    format(result) {
      const [row, answer] = [rowOf(result), answerOf(result)];
      let header = '';
      if (!columns) {
        columns = table?.columns ?? Object.keys(row).map((key) => ({ key, title: key }));
        const titles = columns.map(({ title }) => title);
        header = (hasBom ? BYTE_ORDER_MARK : '') + line([...titles, ...answer.map(([name]) => freeName(name, titles))]);
      }
      return header + line([...columns.map(({ key }) => row[key]), ...answer.map(([, value]) => value)]);
    },
  };
}

const rowOf = ({ input }: SubagentResult): Record<string, unknown> => (isObject(input) ? input : { input });

/** The columns are those of the first task's schema. Text from a task that did not complete is no answer. */
function answerFields({ structured, output, stopReason }: SubagentResult, fields: string[]): Fields {
  if (fields.length === 0) return [['output', stopReason === 'completed' ? (structured ?? output) : null]];
  return fields.map((name) => [
    name,
    isObject(structured) && Object.hasOwn(structured, name) ? structured[name] : null,
  ]);
}

/** An answer never replaces a column of the input, such as the true label. */
const freeName = (name: string, taken: string[]): string =>
  taken.some((other) => other.trim().toLowerCase() === name.toLowerCase()) ? freeName(`answer.${name}`, taken) : name;
