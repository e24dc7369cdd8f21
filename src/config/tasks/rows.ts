// Splits CSV and TSV text into rows. csv-parse cannot give a cell both as it was meant and as it was written, nor read
// TSV in which only some opening quotes are closed. This file's test shows both.

export interface Row {
  /** A quoted cell exactly, and any other without the space around it. */
  cells: string[];
  /** With that space. */
  written: string[];
  /** Where the next row begins. */
  end: number;
}

export interface Dialect {
  delimiter: string;
  /** As in TSV: a quote that opens a cell is only a character, unless one closes that cell too. */
  quotesAreOptional: boolean;
}

/** The row that begins at `start`. It is `incomplete` if it may go on beyond the text, and that is not `whole`. */
export function rowAt(
  text: string,
  start: number,
  dialect: Dialect,
  isWhole: boolean,
): Row | 'incomplete' | 'bad-quote' {
  const { delimiter, quotesAreOptional } = dialect;
  const row: Row = { cells: [], written: [], end: start };
  const cellEnd = (from: number): number => {
    let at = from;
    while (at < text.length && text[at] !== delimiter && text[at] !== '\n') at++;
    return at;
  };
  for (let from = start; ; from = row.end) {
    let open = from;
    while (text[open] === ' ') open++;
    let end: number | undefined;
    let quoted: string | undefined;
    if (text[open] === '"') {
      const close = closingQuote(text, open);
      end = close < 0 ? text.length : cellEnd(close);
      if (end === text.length && !isWhole) return 'incomplete';
      if (close >= 0 && text.slice(close + 1, end).trim() === '')
        quoted = text.slice(open + 1, close).replaceAll('""', '"');
      else if (quotesAreOptional) end = undefined;
      else if (close < 0 || text.slice(open, close).includes('\n')) return 'bad-quote';
    }
    end ??= cellEnd(from);
    if (end === text.length && !isWhole) return 'incomplete';
    const written = quoted ?? text.slice(from, end);
    row.cells.push(quoted ?? written.trim());
    row.written.push(written);
    row.end = end + 1;
    if (text[end] !== delimiter) return row;
  }
}

function closingQuote(text: string, open: number): number {
  let at = text.indexOf('"', open + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}
