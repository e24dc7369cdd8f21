import { withGuard } from '../../../config/tasks/formulas.js';
import type { SubagentResult } from '../../../contract/result.js';
import { isObject } from '../../../util/objects.js';
import { terminalSafe } from './text.js';

type Columns = Record<string, (result: SubagentResult) => unknown>;

/** Excel reads a file as UTF-8 only if it starts with this. */
export const BYTE_ORDER_MARK = '\ufeff';

/** The header comes with the first result, whose row names the columns of the input. */
export function csvFormatter(fields: string[]): (result: SubagentResult) => string {
  let columns: Columns | undefined;
  return (result) => {
    const isFirst = !columns;
    columns ??= columnsFor(fields, isObject(result.input) ? Object.keys(result.input) : []);
    const header = isFirst ? BYTE_ORDER_MARK + row(Object.keys(columns)) : '';
    return header + row(Object.values(columns).map((column) => column(result)));
  };
}

const columnsFor = (fields: string[], inputs: string[]): Columns => ({
  index: ({ index }) => index,
  label: ({ label }) => label,
  stopReason: ({ stopReason }) => stopReason,
  output: ({ output }) => output,
  ...spread('structured', fields),
  diagnostic: ({ diagnostic }) => diagnostic,
  ...spread('input', inputs),
  artifacts: ({ artifacts }) => (artifacts.length > 0 ? artifacts : null),
  provider: ({ provider }) => provider,
  steps: ({ treeUsage }) => treeUsage.steps,
  inputTokens: ({ treeUsage }) => treeUsage.inputTokens,
  outputTokens: ({ treeUsage }) => treeUsage.outputTokens,
  cost: ({ treeUsage }) => treeUsage.cost,
  durationMs: ({ durationMs }) => durationMs,
  id: ({ id }) => id,
  run: ({ run }) => run,
});

/** A column for each field, and one for the whole, since a later task may have other fields. */
function spread(part: 'structured' | 'input', fields: string[]): Columns {
  const columns: Columns = {};
  for (const field of fields) {
    columns[`${part}.${field}`] = ({ [part]: whole }) =>
      isObject(whole) && Object.hasOwn(whole, field) ? whole[field] : null;
  }
  return { ...columns, [part]: (result) => result[part] };
}

const row = (values: unknown[]): string =>
  `${values.map((value) => cell(value, (text) => !/^\w+$/.test(text))).join(',')}\n`;

export function cell(value: unknown, needsQuotes: (text: string) => boolean): string {
  if (value === null || value === undefined || typeof value === 'number') return String(value ?? '');
  const text = terminalSafe(typeof value === 'string' ? value : JSON.stringify(value));
  const safe = withGuard(text);
  return needsQuotes(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
