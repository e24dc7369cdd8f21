import { extname } from 'node:path';
import { formatOfExtension, type TaskFormat } from '../config/tasks/format.js';
import { invalid } from '../contract/errors.js';
import { replaceFile } from '../util/files/io.js';
import type { Marked, Shape } from './columns.js';
import { dataFormatter, formatted, withCommas } from './formatter.js';
import { MAX_CELL_CHARS, workbookOf } from './workbook.js';

/** Text under such a name would be a file that its program cannot open. */
const UNWRITABLE = /^\.(xls[bm]?|ods|numbers|docx?|odt|rtf|pptx?|pdf|parquet|sqlite|db|zip|gz)$/i;

export const DATA_TYPES = '.csv, .tsv, .xlsx, .json, .jsonl or .yaml';

/** The format that a file's name asks for. It gives nothing for plain text, such as `.md`. */
export function formatToWrite(file: string): TaskFormat | undefined {
  const extension = extname(file);
  if (UNWRITABLE.test(extension)) throw invalid(`A ${extension} file cannot be written. Name a ${DATA_TYPES} file.`);
  return formatOfExtension(extension);
}

/** A file's content, with a note if something was cut. `results` is read more than once. */
export async function encodeResults(
  format: TaskFormat,
  shape: Shape,
  results: Iterable<Marked>,
): Promise<{ bytes: Buffer; note?: string }> {
  if (format !== 'xlsx') {
    const isOwnFormat = shape.joined?.format === format;
    return {
      bytes: bytesOf(formatted(dataFormatter(format, isOwnFormat ? shape : withCommas(shape), results), results)),
    };
  }
  const { bytes, cut } = await workbookOf(shape, results);
  const limit = MAX_CELL_CHARS.toLocaleString('en');
  const note = `A workbook's cell holds ${limit} characters, so ${cut} had to be cut. CSV has no limit.`;
  return { bytes, ...(cut > 0 && { note }) };
}

/** Replaces the file at a real path, all at once. Gives a note if something was cut. */
export async function saveResults(
  path: string,
  format: TaskFormat,
  shape: Shape,
  results: Iterable<Marked>,
): Promise<string | undefined> {
  const { bytes, note } = await encodeResults(format, shape, results);
  replaceFile(path, () => bytes);
  return note;
}

export function saveText(path: string, pieces: Iterable<string>): void {
  const bytes = bytesOf(pieces);
  replaceFile(path, () => bytes);
}

const bytesOf = (pieces: Iterable<string>): Buffer => Buffer.concat(Array.from(pieces, (piece) => Buffer.from(piece)));
