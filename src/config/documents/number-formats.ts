import { load } from '../../util/files/paths.js';

/** These two follow the settings of whoever opens the file, so they are given in the one form that nobody misreads. */
const LOCAL_DATES: Record<number, string> = { 14: 'yyyy-mm-dd', 22: 'yyyy-mm-dd hh:mm' };
const DAYS_FROM_1900_TO_1904 = 1462;
const DAYS_FROM_1900_TO_1970 = 25_569;
const DAY_MS = 86_400_000;

/** Writes a cell's stored number as a spreadsheet shows it. */
export type NumberFormat = (stored: string) => string;

/** With all of its digits, where a spreadsheet would show a long id as 1.23457E+11. */
export const general: NumberFormat = (stored) => {
  if (/^-?\d+$/.test(stored)) return stored;
  const text = String(Number(Number(stored).toPrecision(15)));
  return /e-[7-9]$/.test(text) ? Number(text).toLocaleString('en', { maximumSignificantDigits: 15 }) : text;
};

/** `own` is the workbook's code for this id, if it has one. */
export function numberFormat(id: number, own: string | undefined, countsFrom1904: boolean): NumberFormat {
  if (id === 0 && own === undefined) return general;
  const { format, getFormatFromId, getFormatInfo, isValidFormat } = load('numfmt') as typeof import('numfmt');
  const code = own ?? LOCAL_DATES[id] ?? getFormatFromId(id);
  if (!code || /^(general|@)$/i.test(code) || !isValidFormat(code)) return general;
  const isDay = getFormatInfo(code).type.startsWith('date');
  const shift = countsFrom1904 && isDay ? DAYS_FROM_1900_TO_1904 : 0;
  return (stored) =>
    /^-?\d{16,}$/.test(stored) ? stored : format(code, Number(stored) + shift, { nbsp: false, throws: false }).trim();
}

/** For the few programs that store a date as ISO text. */
export function serialOf(date: string, countsFrom1904: boolean): string {
  const days = Date.parse(date.includes('T') ? date.replace(/Z?$/, 'Z') : date) / DAY_MS + DAYS_FROM_1900_TO_1970;
  return String(days - (countsFrom1904 ? DAYS_FROM_1900_TO_1904 : 0));
}
