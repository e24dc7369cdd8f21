import { unknownName } from '../../contract/parse.js';
import { plain } from '../text.js';
import type { Column, Item, Source } from './source.js';

/** How many rows, a title among them, may stand above the header. */
export const HEADER_WITHIN = 20;

/** In a row that is kept for `--join`: the keys of the cells whose space counts, since they were in quotes. */
export const QUOTED = '#quoted';

export interface Header {
  /** Counts from 1. */
  row: number;
  names: string[];
  written: string[];
}

const lacks = ({ names }: Header, wanted: string[]): string[] =>
  wanted.filter((column) => !names.some((name) => plain(name) === plain(column)));

export const hasColumns = (row: Header, wanted: string[]): boolean => lacks(row, wanted).length === 0;

/** The first of these rows that has every column that is wanted. */
export function findHeader<Row extends Header>(rows: Row[], wanted: string[], { refuse }: Pick<Source, 'refuse'>): Row {
  const header = rows.find((row) => hasColumns(row, wanted));
  if (!header) {
    const likely = rows.find(({ names }) => names.filter(Boolean).length > 1) ?? rows[0];
    const [column = ''] = likely ? lacks(likely, wanted) : wanted;
    const cause = unknownName('column', column, likely?.names.filter(Boolean) ?? []);
    const hint = column === 'prompt' ? " Add a prompt column, or make prompts with --prompt '… {{column}} …'." : '';
    throw refuse(likely?.row ?? 1, cause + hint);
  }
  const twice = header.names.find((name, index) => name && header.names.indexOf(name) < index);
  if (twice) throw refuse(header.row, `Two columns are named "${twice}".`);
  return header;
}

/** Makes items of the rows under a header, be they from text or from a workbook. */
export class Columns {
  readonly all: Column[];
  private readonly names: string[];

  constructor({ names, written }: Header) {
    this.names = names;
    // An index that pandas wrote has no name.
    this.all = names
      .slice(0, names.findLastIndex(Boolean) + 1)
      .map((name, at) => ({ key: name || `#${at + 1}`, title: written[at] ?? '' }));
  }

  /** Files that were joined end to end have a header each. */
  holdsData(cells: string[]): boolean {
    const { names } = this;
    const isHeader = names.length > 1 && names.every((name, at) => name === (cells[at] ?? ''));
    return !isHeader && cells.some((cell) => cell.trim() !== '');
  }

  item(cells: string[], written: string[], line: number): Item {
    return {
      value: Object.fromEntries(this.names.flatMap((name, at) => (name ? [[name, cells[at] ?? '']] : []))),
      written: () => {
        const row = Object.fromEntries(this.all.map(({ key }, at) => [key, written[at] ?? '']));
        const quoted = this.all.filter((_, at) => cells[at] !== cells[at]?.trim()).map(({ key }) => key);
        return quoted.length > 0 ? { ...row, [QUOTED]: quoted } : row;
      },
      cells: cells.slice(0, this.all.length),
      line,
    };
  }
}
