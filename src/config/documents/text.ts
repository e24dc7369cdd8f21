import { MAX_TASK_CHARS } from '../../contract/limits.js';
import { attempt } from '../../util/errors.js';
import { isBinary } from '../../util/files/io.js';
import { MB, utf8 } from '../text.js';
import { Archive, BadDocument, isOldOffice, isZip } from './archive.js';
import { wordText } from './word.js';
import { Workbook } from './workbook.js';

const MAX_UNPACKED = 128 * MB;
const TOO_LONG = `holds more than ${MAX_TASK_CHARS / MB} MB of text`;
const OTHER_KIND = 'is not UTF-8 text, a .docx, an .xlsx, a PDF, or a PNG, JPEG, GIF or WebP image';

export const OLD_OFFICE = 'has a password, or is in an old Office format; save it as .docx or .xlsx, with no password';

/** The text of a text file, a `.docx` or an `.xlsx`, whatever its name says. */
export function documentText(bytes: Buffer): string {
  if (isOldOffice(bytes)) throw new BadDocument(OLD_OFFICE);
  const text = isZip(bytes) ? officeText(new Archive(bytes, MAX_UNPACKED)) : plainText(bytes);
  if (text.length > MAX_TASK_CHARS) throw new BadDocument(TOO_LONG);
  return text;
}

function plainText(bytes: Buffer): string {
  const text = isBinary(bytes) ? undefined : attempt(() => utf8().decode(bytes));
  if (text === undefined) throw new BadDocument(OTHER_KIND);
  return text.replaceAll('\r\n', '\n');
}

function officeText(archive: Archive): string {
  const { part = '', kind } = archive.main ?? {};
  if (kind !== 'workbook' && kind !== 'document') throw new BadDocument(OTHER_KIND);
  const text = kind === 'workbook' ? workbookText(new Workbook(archive, part)) : wordText(archive, part);
  // The model would be left to make up what a scan says.
  if (!text) throw new BadDocument('holds no text; if it has only pictures, attach it as a PDF');
  return text;
}

/** Each sheet that is not hidden, as CSV under its name. */
function workbookText(workbook: Workbook): string {
  const quoted = (cell = ''): string => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  let text = '';
  for (const sheet of workbook.sheets.filter(({ isHidden }) => !isHidden)) {
    let heading = `\n# Sheet: ${sheet.name}\n`;
    for (const { cells } of workbook.rows(sheet)) {
      if (cells.reduce((length, cell = '') => length + cell.length, text.length) > MAX_TASK_CHARS)
        throw new BadDocument(TOO_LONG);
      text += `${heading}${cells.map(quoted).join(',')}\n`;
      heading = '';
    }
  }
  return text.trim();
}
