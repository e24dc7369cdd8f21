import type { Archive, Attributes, Relation, XmlHandlers } from './archive.js';
import { general, type NumberFormat, numberFormat, serialOf } from './number-formats.js';

export interface Sheet {
  name: string;
  part: string;
  isHidden: boolean;
}

export interface SheetRow {
  /** As the spreadsheet numbers it. */
  number: number;
  /** With a hole for each empty cell. */
  cells: (string | undefined)[];
  /** The places of formulas that were saved without their values. Such a cell holds its formula. */
  uncalculated: number[];
}

/** Reads an `.xlsx` a row at a time, with each cell as a spreadsheet shows it. */
export class Workbook {
  readonly sheets: Sheet[] = [];
  private readonly strings: string[] = [];
  private readonly formats: NumberFormat[] = [];
  private countsFrom1904 = false;

  constructor(
    private readonly archive: Archive,
    main: string,
  ) {
    const relations = archive.relationsOf(main);
    this.readSheets(main, relations);
    for (const { type, part } of relations) {
      if (type === 'sharedStrings') this.readStrings(part);
      if (type === 'styles') this.readFormats(part);
    }
  }

  /** Only the rows that have something in them. */
  *rows({ part }: Sheet): Generator<SheetRow> {
    const ready: SheetRow[] = [];
    const content = new CellContent();
    let row: SheetRow = { number: 0, cells: [], uncalculated: [] };
    let cell: Attributes = {};
    let column = -1;
    const handlers: XmlHandlers = {
      open(name, attributes) {
        if (name === 'row')
          [row, column] = [{ number: Number(attributes.r ?? row.number + 1), cells: [], uncalculated: [] }, -1];
        else if (name === 'c') [cell, column] = [attributes, attributes.r ? columnOf(attributes.r) : column + 1];
        else content.open(name);
      },
      text: content.add,
      close: (name) => {
        content.close(name);
        if (name === 'row' && row.cells.length > 0) ready.push(row);
        if (name !== 'c') return;
        const { value, formula } = content.take();
        // A formula whose value is empty text says so by its type.
        const isUncalculated = formula !== undefined && value === '' && cell.t !== 'str';
        if (isUncalculated) row.uncalculated.push(column);
        const text = isUncalculated ? `=${formula}` : value && this.shown(value, cell);
        if (text) row.cells[column] = text;
      },
    };
    for (const _ of this.archive.readInSteps(part, handlers)) yield* ready.splice(0);
  }

  private shown(value: string, { t: type = 'n', s: style }: Attributes): string {
    const format = this.formats[Number(style ?? 0)] ?? general;
    switch (type) {
      case 's':
        return this.strings[Number(value)] ?? '';
      case 'b':
        return value === '0' ? 'FALSE' : 'TRUE';
      case 'n':
        return format(value);
      case 'd':
        return format === general || !/^\d{4}-/.test(value) ? value : format(serialOf(value, this.countsFrom1904));
      default:
        return value;
    }
  }

  private readSheets(main: string, relations: Relation[]): void {
    this.archive.read(main, {
      open: (element, { name = '', id, state = 'visible', date1904 }) => {
        if (element === 'workbookPr') this.countsFrom1904 ||= date1904 === '1' || date1904 === 'true';
        const sheet = element === 'sheet' && relations.find((each) => each.id === id && each.type === 'worksheet');
        if (sheet) this.sheets.push({ name, part: sheet.part, isHidden: state !== 'visible' });
      },
    });
  }

  private readStrings(part: string): void {
    const content = new CellContent();
    this.archive.read(part, {
      open: content.open,
      text: content.add,
      close: (name) => (name === 'si' ? this.strings.push(content.take().value) : content.close(name)),
    });
  }

  private readFormats(part: string): void {
    const codes = new Map<string | undefined, string | undefined>();
    let list = '';
    this.archive.read(part, {
      open: (name, { numFmtId: id = '0', formatCode }) => {
        if (/^(numFmts|cellXfs|cellStyleXfs|dxfs)$/.test(name)) list = name;
        if (name === 'numFmt' && list === 'numFmts') codes.set(id, formatCode);
        if (name === 'xf' && list === 'cellXfs')
          this.formats.push(numberFormat(Number(id), codes.get(id), this.countsFrom1904));
      },
    });
  }
}

/** Gathers the text of a cell or a shared string, which may come in several runs. */
class CellContent {
  private value = '';
  private formula: string | undefined;
  private within = '';
  /** A Japanese cell holds its pronunciation too. */
  private isPhonetic = false;

  readonly open = (name: string): void => {
    this.within = name;
    if (name === 'f') this.formula = '';
    if (name === 'rPh') this.isPhonetic = true;
  };

  readonly add = (text: string): void => {
    if (this.within === 'f') this.formula += text;
    else if ((this.within === 'v' || this.within === 't') && !this.isPhonetic) this.value += text;
  };

  close(name: string): void {
    this.within = '';
    if (name === 'rPh') this.isPhonetic = false;
  }

  take(): { value: string; formula: string | undefined } {
    const { value, formula } = this;
    [this.value, this.formula] = ['', undefined];
    const text = value.replace(/_x([\dA-F]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
    return { value: text.replace(/\r\n?/g, '\n'), formula };
  }
}

/** From 0, for a cell's name such as `AB12`. */
function columnOf(cell: string): number {
  let column = 0;
  for (let at = 0; at < 3 && cell.charCodeAt(at) >= 65; at++) column = column * 26 + (cell.charCodeAt(at) & 31);
  return column - 1;
}
