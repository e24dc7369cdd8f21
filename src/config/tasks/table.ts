import { pipeline, Readable } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import { MAX_TASK_CHARS } from '../../contract/limits.js';
import { unknownName } from '../../contract/schema.js';
import { plain } from '../text.js';
import { type Item, type Source, TOO_LONG } from './source.js';

const DELIMITERS = [',', ';', '\t', '|'];
/** How many rows, a title among them, may stand above the header. */
const HEADER_WITHIN = 20;
const BAD_QUOTE = 'A cell that starts with a quote has no closing one. Write a quote inside quotes as "".';
const DIALECT: Options = { record_delimiter: '\n', relax_quotes: true, relax_column_count: true };

interface RawRow {
  record: string[];
  raw: string;
}

interface Header {
  delimiter: string;
  /** Counts rows from 0. */
  row: number;
  names: string[];
}

export async function* readTable(source: Source, wanted: string[]): AsyncGenerator<Item> {
  if (source.head.trim() === '') return;
  const header = findHeader(source, wanted);
  // In a table of one column, a comma is only a comma.
  const delimiter = header.names.length > 1 ? header.delimiter : '\0';
  let line = 1;
  let row = 0;
  // Lines are counted as rows are parsed, which runs ahead of the loop below, so that an error knows its line.
  const on_record = ({ record, raw }: RawRow): Item => {
    const item = { value: record, line };
    if (record.some((cell) => cell.includes('\n') && !raw.includes(`"${cell.replaceAll('"', '""')}"`))) {
      throw source.refuse(line, BAD_QUOTE);
    }
    line += record.join('').split('\n').length;
    return item;
  };
  const parser = parse({
    ...DIALECT,
    delimiter,
    ltrim: true,
    raw: true,
    max_record_size: MAX_TASK_CHARS,
    // The parser's types do not know that `raw` changes what this is given.
    on_record: on_record as never,
  });
  try {
    for await (const item of pipeline(Readable.from(source.chunks), parser, () => {})) {
      const cells = (item.value as string[]).map((cell) => cell.trim());
      if (row++ <= header.row || cells.every((cell) => cell === '') || repeats(header, cells)) continue;
      const fault = misfit(header, cells);
      if (fault) throw source.refuse(item.line, fault);
      const entries = header.names.flatMap((name, index) => (name ? [[name, cells[index] ?? '']] : []));
      yield { value: Object.fromEntries(entries), line: item.line };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const causes: Record<string, string> = { CSV_QUOTE_NOT_CLOSED: BAD_QUOTE, CSV_MAX_RECORD_SIZE: `${TOO_LONG}.` };
    throw source.refuse(line, causes[error.code] ?? error.message);
  }
}

function findHeader(source: Source, wanted: string[]): Header {
  const rows = DELIMITERS.flatMap((delimiter) =>
    parseAll(source.head, { ...DIALECT, delimiter, ltrim: true, to: HEADER_WITHIN, skip_records_with_error: true }).map(
      (cells, row): Header => ({ delimiter, row, names: cells.map((cell) => cell.trim()) }),
    ),
  ).sort((a, b) => a.row - b.row || b.names.length - a.names.length);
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
