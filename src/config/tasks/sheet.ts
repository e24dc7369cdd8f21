import { invalid } from '../../contract/errors.js';
import { unknownName } from '../../contract/parse.js';
import { Archive, BadDocument, isOldOffice, isZip } from '../documents/archive.js';
import { OLD_OFFICE } from '../documents/text.js';
import { type Sheet, Workbook } from '../documents/workbook.js';
import { MB, plain, readAll } from '../text.js';
import { Columns, findHeader, HEADER_WITHIN, type Header, hasColumns } from './header.js';
import { type Item, type Items, nameOf, type Source, streamOf } from './source.js';

const MAX_BYTES = 256 * MB;
const MAX_UNPACKED = 512 * MB;

export interface SheetItems extends Items, Pick<Source, 'name' | 'refuse'> {
  /** Says which sheet it is, if the workbook has others and none was asked for. */
  note?: string;
}

/** With no sheet `asked` for, it takes the first that has the columns that are `wanted`. */
export async function readSheet(file: string, wanted: string[], asked: string | undefined): Promise<SheetItems> {
  const name = nameOf(file);
  const refuse: Source['refuse'] = (row, cause) => invalid(`${name}:${row}: ${cause}`);
  const named = (error: unknown): unknown =>
    error instanceof BadDocument ? invalid(`${name} ${error.message}.`) : error;
  const bytes = await readAll(streamOf(file), name, MAX_BYTES);
  try {
    const workbook = workbookIn(bytes);
    const sheets = asked === undefined ? workbook.sheets.filter(({ isHidden }) => !isHidden) : [find(workbook, asked)];
    const { sheet, top } = firstWith(wanted, sheets, workbook);
    if (!sheet) return { name, refuse, items: [] };
    const header = findHeader(top, wanted, { refuse });
    const columns = new Columns(header);
    const isWanted = (at: number): boolean => wanted.some((column) => plain(column) === plain(header.names[at] ?? ''));

    function* items(): Generator<Item> {
      try {
        for (const { number, cells, uncalculated } of workbook.rows(sheet as Sheet)) {
          const written = columns.all.map((_, at) => cells[at] ?? '');
          const meant = written.map(asFromCsv);
          if (number <= header.row || !columns.holdsData(meant)) continue;
          const formula = uncalculated.find(isWanted);
          if (formula !== undefined)
            throw refuse(
              number,
              `The formula in "${header.names[formula]}" has no value yet. Open the workbook, and save it.`,
            );
          yield columns.item(meant, written, number);
        }
      } catch (error) {
        throw named(error);
      }
    }
    const others = sheets.filter((other) => other !== sheet).map((other) => `"${other.name}"`);
    const note = `${name} has several sheets, and this reads "${sheet.name}". For ${others.join(' or ')}, pass --sheet.`;
    return {
      name,
      refuse,
      items: items(),
      table: { columns: columns.all, delimiter: ',' },
      ...(others.length > 0 && { note }),
    };
  } catch (error) {
    throw named(error);
  }
}

/** A spreadsheet that saves CSV quotes only the cells that need it, and so only those keep the space around them. */
const asFromCsv = (cell: string): string => (/[",\n]/.test(cell) ? cell : cell.trim());

function workbookIn(bytes: Buffer): Workbook {
  if (isOldOffice(bytes)) throw new BadDocument(OLD_OFFICE);
  const archive = isZip(bytes) ? new Archive(bytes, MAX_UNPACKED) : undefined;
  const main = archive?.main;
  if (!archive || main?.kind !== 'workbook')
    throw new BadDocument('is not an .xlsx workbook; if it is text, pass --input-format');
  return new Workbook(archive, main.part);
}

/** By its name, in any letter case, or else by its place from 1. */
function find({ sheets }: Workbook, asked: string): Sheet {
  const names = sheets.map(({ name }) => name);
  const sheet =
    sheets[names.indexOf(asked)] ??
    sheets.find(({ name }) => plain(name) === plain(asked)) ??
    sheets.filter(({ isHidden }) => !isHidden)[Number(asked) - 1];
  if (!sheet) throw invalid(`--sheet: ${unknownName('sheet', asked, names)}`);
  return sheet;
}

/** Or else the first that has any rows, whose header can then say what it lacks. */
function firstWith(wanted: string[], sheets: Sheet[], workbook: Workbook): { sheet?: Sheet; top: Header[] } {
  let first: { sheet: Sheet; top: Header[] } | undefined;
  for (const sheet of sheets) {
    const top: Header[] = [];
    for (const { number, cells } of workbook.rows(sheet)) {
      const written = Array.from(cells, (cell = '') => cell);
      if (top.push({ row: number, names: written.map((cell) => cell.trim()), written }) === HEADER_WITHIN) break;
    }
    if (top.some((row) => hasColumns(row, wanted))) return { sheet, top };
    if (top.length > 0) first ??= { sheet, top };
  }
  return first ?? { top: [] };
}
