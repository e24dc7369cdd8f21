import { MAX_TASK_CHARS } from '../../contract/limits.js';
import { unknownName } from '../../contract/parse.js';
import { plain } from '../text.js';
import { type Dialect, type Row, rowAt } from './rows.js';
import { type Item, type Items, type Source, TOO_LONG } from './source.js';

const DELIMITERS = [',', ';', '\t', '|'];
/** How many rows, a title among them, may stand above the header. */
const HEADER_WITHIN = 20;
const BAD_QUOTE = 'A cell that starts with a quote has no closing one. Write a quote inside quotes as "".';

interface Header {
  delimiter: string;
  /** Counts rows from 0. */
  row: number;
  names: string[];
  written: string[];
}

export function readTable(source: Source, wanted: string[], isTsv: boolean): Items {
  if (source.head.trim() === '') return { items: [] };
  const header = findHeader(source, wanted, isTsv);
  const last = header.names.findLastIndex(Boolean);
  // An index that pandas wrote has no name.
  const columns = header.names
    .slice(0, last + 1)
    .map((name, at) => ({ key: name || `#${at + 1}`, title: header.written[at] ?? '' }));
  // In a table of one column, a comma is only a comma.
  const dialect = dialectOf(header.names.length > 1 ? header.delimiter : '\0', isTsv);

  async function* items(): AsyncGenerator<Item> {
    let row = 0;
    for await (const { cells, written, line } of rowsOf(source, dialect)) {
      if (row++ <= header.row || cells.every((cell) => cell.trim() === '') || repeats(header, cells)) continue;
      const fault = misfit(header, cells);
      if (fault) throw source.refuse(line, fault);
      yield {
        value: Object.fromEntries(header.names.flatMap((name, at) => (name ? [[name, cells[at] ?? '']] : []))),
        written: () => Object.fromEntries(columns.map(({ key }, at) => [key, written[at] ?? ''])),
        line,
      };
    }
  }
  return {
    items: items(),
    table: { columns, delimiter: isTsv && header.names.length === 1 ? '\t' : header.delimiter },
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

function firstRows({ head }: Source, dialect: Dialect): Header[] {
  const rows: Header[] = [];
  for (let at = 0; at < head.length && rows.length < HEADER_WITHIN; ) {
    const row = rowAt(head, at, dialect, true);
    if (typeof row === 'string') break;
    rows.push({
      delimiter: dialect.delimiter,
      row: rows.length,
      names: row.cells.map((cell) => cell.trim()),
      written: row.written,
    });
    at = row.end;
  }
  return rows;
}

function findHeader(source: Source, wanted: string[], isTsv: boolean): Header {
  const rows = DELIMITERS.flatMap((delimiter) => firstRows(source, dialectOf(delimiter, isTsv))).sort(
    (a, b) => a.row - b.row || b.names.length - a.names.length,
  );
  const lacks = ({ names }: Header): string[] =>
    wanted.filter((column) => !names.some((name) => plain(name) === plain(column)));

  const header = rows.find((row) => lacks(row).length === 0);
  if (!header) {
    const likely = rows.find(({ names }) => names.filter(Boolean).length > 1) ?? rows[0];
    const [column = ''] = likely ? lacks(likely) : wanted;
    const cause = unknownName('column', column, likely?.names.filter(Boolean) ?? []);
    const hint = column === 'prompt' ? " Add a prompt column, or make prompts with --prompt '… {{column}} …'." : '';
    throw source.refuse((likely?.row ?? 0) + 1, cause + hint);
  }
  const twice = header.names.find((name, index) => name && header.names.indexOf(name) < index);
  if (twice) throw source.refuse(header.row + 1, `Two columns are named "${twice}".`);
  return header;
}

/** Files that were joined end to end have a header each. */
const repeats = ({ names }: Header, cells: string[]): boolean =>
  names.length > 1 && names.every((name, index) => name === (cells[index] ?? ''));

/** A row that does not line up with the header would put its text in the wrong fields. */
function misfit({ names, delimiter }: Header, cells: string[]): string | undefined {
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
