import { MAX_TASK_CHARS } from '../../contract/limits.js';
import { withoutGuard } from './formulas.js';
import { Columns, findHeader, HEADER_WITHIN, type Header } from './header.js';
import { type Dialect, type Row, rowAt } from './rows.js';
import { type Item, type Items, type Source, TOO_LONG } from './source.js';

const DELIMITERS = [',', ';', '\t', '|'];
const BAD_QUOTE = 'A cell that starts with a quote has no closing one. Write a quote inside quotes as "".';

type TextHeader = Header & { delimiter: string };

export function readTable(source: Source, wanted: string[], isTsv: boolean): Items {
  if (source.head.trim() === '') return { items: [] };
  const candidates = DELIMITERS.flatMap((delimiter) => firstRows(source, dialectOf(delimiter, isTsv))).sort(
    (a, b) => a.row - b.row || b.names.length - a.names.length,
  );
  const header = findHeader(candidates, wanted, source);
  const columns = new Columns(header);
  // In a table of one column, a comma is only a comma.
  const dialect = dialectOf(header.names.length > 1 ? header.delimiter : '\0', isTsv);

  async function* items(): AsyncGenerator<Item> {
    let row = 0;
    for await (const { cells, written, line } of rowsOf(source, dialect)) {
      if (++row <= header.row || !columns.holdsData(cells)) continue;
      const fault = misfit(header, cells);
      if (fault) throw source.refuse(line, fault);
      yield columns.item(cells.map(withoutGuard), written.map(withoutGuard), line);
    }
  }
  return {
    items: items(),
    table: { columns: columns.all, delimiter: isTsv && header.names.length === 1 ? '\t' : header.delimiter },
  };
}

const dialectOf = (delimiter: string, isTsv: boolean): Dialect => ({
  delimiter,
  quotesAreOptional: isTsv || delimiter === '\t',
});

async function* rowsOf(source: Source, dialect: Dialect): AsyncGenerator<Row & { line: number }> {
  let text = '';
  let line = 1;
  function* take(isWhole: boolean): Generator<Row & { line: number }> {
    let at = 0;
    while (at < text.length) {
      const row = rowAt(text, at, dialect, isWhole);
      if (row === 'incomplete') break;
      if (row === 'bad-quote') throw source.refuse(line, BAD_QUOTE);
      yield Object.assign(row, { line });
      for (; at < row.end; at = text.indexOf('\n', at) + 1 || row.end) line++;
    }
    text = text.slice(at);
  }
  // A long row is tried again only once the text has doubled, so that it is not read again for each chunk.
  let enough = 0;
  for await (const chunk of source.chunks) {
    text += chunk;
    if (text.length < enough) continue;
    yield* take(false);
    if (text.length > MAX_TASK_CHARS) throw source.refuse(line, `${TOO_LONG}. Is a closing quote missing?`);
    enough = 2 * text.length;
  }
  yield* take(true);
}

function firstRows({ head }: Source, dialect: Dialect): TextHeader[] {
  const rows: TextHeader[] = [];
  for (let at = 0; at < head.length && rows.length < HEADER_WITHIN; ) {
    const row = rowAt(head, at, dialect, true);
    if (typeof row === 'string') break;
    rows.push({
      delimiter: dialect.delimiter,
      row: rows.length + 1,
      names: row.cells.map((cell) => withoutGuard(cell.trim())),
      written: row.written.map(withoutGuard),
    });
    at = row.end;
  }
  return rows;
}

/** A row that does not line up with the header would put its text in the wrong fields. */
function misfit({ names, delimiter }: TextHeader, cells: string[]): string | undefined {
  const last = names.findLastIndex(Boolean);
  const separator = delimiter === '\t' ? 'a tab' : `"${delimiter}"`;
  if (cells.findLastIndex(Boolean) > last) {
    return `This row has more cells than the header's ${last + 1}. Put a cell that holds ${separator} in quotes.`;
  }
  if (cells.length <= last) {
    return `This row has ${cells.length} of the header's ${last + 1} cells. Add ${separator} for each empty one, or remove the row if it is a note.`;
  }
  return undefined;
}
