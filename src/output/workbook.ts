import type { Cell, Row } from 'write-excel-file/node';
import { asText } from '../util/answers.js';
import { terminalSafe } from '../util/terminal-safe.js';
import { head } from '../util/text.js';
import { columnsOf, type Marked, type Shape } from './columns.js';

// Excel's limits. It calls a file that is over one damaged.
const MAX_ROWS = 1_048_576;
export const MAX_CELL_CHARS = 32_767;

/** A spreadsheet shows such a number with the same digits, and so it can be a number there. */
const PLAIN_NUMBER = /^(?=.{1,11}$)(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$/;

/** One sheet with a header. No cell is a formula. `cut` counts the cells that were too long. */
export async function workbookOf(shape: Shape, results: Iterable<Marked>): Promise<{ bytes: Buffer; cut: number }> {
  let cut = 0;
  function cellOf(value: unknown): Cell {
    if (typeof value === 'number' || typeof value === 'boolean') return value;
    const text = terminalSafe(asText(value));
    if (PLAIN_NUMBER.test(text) && String(Number(text)) === text) return Number(text);
    if (text.length > MAX_CELL_CHARS) cut++;
    // A workbook takes `_x0041_` for a letter, and the library would drop a replacement character.
    const escaped = (char: string): string => `_x${char.charCodeAt(0).toString(16).padStart(4, '0')}_`;
    return head(text, MAX_CELL_CHARS).replace(/_(?=x[\dA-F]{4}_)|\ufffd/gi, escaped) || null;
  }

  const columns = columnsOf(shape, results);
  const rows: Row[] = [columns.map(({ title }) => ({ value: String(cellOf(title) ?? ''), fontWeight: 'bold' }))];
  for (const result of results)
    if (rows.push(columns.map(({ value }) => cellOf(value(result)))) > MAX_ROWS)
      throw new Error(`a sheet holds at most ${MAX_ROWS.toLocaleString('en')} rows`);
  const { default: write } = await import('write-excel-file/node');
  return { bytes: await write(rows, { sheet: 'Results', stickyRowsCount: 1 }).toBuffer(), cut };
}
