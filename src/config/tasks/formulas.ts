/** A spreadsheet would run what starts like this. Apostrophes before it count too, so that a guard can be told from them. */
const FORMULA = /^'*\s*[=+\-@＝＋－＠]/;
/** A number with its sign, or a phone number, in which there is nothing to run. */
const HARMLESS = /^'*\s*[+-][$€£]?\.?\d[\d.,]*( \d[\d.,]*)*(e[+-]?\d+)?%?\s*$/i;

const needsGuard = (text: string): boolean => FORMULA.test(text) && !HARMLESS.test(text);

/** For a cell of CSV, which a spreadsheet must take as text. */
export const withGuard = (text: string): string => (needsGuard(text) ? `'${text}` : text);

export const withoutGuard = (cell: string): string => (cell[0] === "'" && needsGuard(cell) ? cell.slice(1) : cell);
