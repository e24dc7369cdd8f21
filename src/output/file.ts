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

/** Replaces the file at a real path, all at once. `results` is read more than once. Gives a note if something was cut. */
export async function saveResults(
  path: string,
  format: TaskFormat,
  shape: Shape,
  results: Iterable<Marked>,
): Promise<string | undefined> {
  if (format !== 'xlsx') {
    const isOwnFormat = shape.joined?.format === format;
    saveText(path, formatted(dataFormatter(format, isOwnFormat ? shape : withCommas(shape), results), results));
    return undefined;
  }
  const { bytes, cut } = await workbookOf(shape, results);
  replaceFile(path, () => bytes);
  const limit = MAX_CELL_CHARS.toLocaleString('en');
  return cut > 0
    ? `A workbook's cell holds ${limit} characters, so ${cut} had to be cut. CSV has no limit.`
    : undefined;
}

export function saveText(path: string, pieces: Iterable<string>): void {
  const bytes = Buffer.concat(Array.from(pieces, (piece) => Buffer.from(piece)));
  replaceFile(path, () => bytes);
}
