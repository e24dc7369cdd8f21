import { withGuard } from '../config/tasks/formulas.js';
import { asText } from '../util/answers.js';
import { terminalSafe } from '../util/terminal-safe.js';
import { type Column, columnsOf, type Marked, type Shape } from './columns.js';

/** Excel reads a file as UTF-8 only if it starts with this. */
const BYTE_ORDER_MARK = '\ufeff';

/** Tables often say "none" in this way, and it is no formula. */
const NO_VALUE = '-';

/** The header comes with the first result. Unless `all` are known already, that one's row names the input's columns. */
export function csvFormatter(shape: Shape, delimiter: string, all?: Iterable<Marked>): (result: Marked) => string {
  const { joined } = shape;
  const { hasBom = true, lineEnd = '\n' } = joined ?? {};
  const needsQuotes = (text: string, keepsSpace: boolean): boolean =>
    joined
      ? // A spreadsheet may take any of these for the separator, and what follows for a formula.
        text.includes(delimiter) || /["\n]|[,;\t]\s*[=+\-@]/.test(text) || (keepsSpace && text !== text.trim())
      : !/^\w+$/.test(text);

  function cell(value: unknown, keepsSpace: boolean): string {
    if (value === null || value === undefined || typeof value === 'number' || (joined && value === NO_VALUE))
      return asText(value);
    const text = withGuard(terminalSafe(asText(value)));
    return needsQuotes(text, keepsSpace) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  const line = (cells: string[]): string => cells.join(delimiter) + lineEnd;
  let columns: Column[] | undefined;
  return (result) => {
    let header = '';
    if (!columns) {
      columns = columnsOf(shape, all ?? [result]);
      header = (hasBom ? BYTE_ORDER_MARK : '') + line(columns.map(({ title }) => cell(title, false)));
    }
    return header + line(columns.map(({ value, keepsSpace }) => cell(value(result), keepsSpace?.(result) ?? true)));
  };
}
