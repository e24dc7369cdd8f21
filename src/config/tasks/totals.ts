// Tells a table's rows of totals from its tasks.

const WORDS =
  'totals?|totale|totaal|totalt|sums?|suma|summa|summe|somme|soma|gesamt|gesamtsumme|zwischensumme|(gesamt)?ergebnis|' +
  'insgesamt|razem|итого|всего|合計|合计|总计|總計|小計|小计|합계';
const TOTAL = `(grand |sub[ -]?|sous-)?(${WORDS})( (general|général|geral|result))?`;
/** As in "Total", "Grand total (EUR):" and "North Total". */
const LABEL = new RegExp(`(^| )${TOTAL}($|[ :(])`, 'i');
const ONLY_LABEL = new RegExp(`^${TOTAL} ?:?$`, 'i');
const MAX_LABEL_CHARS = 60;

const NUMBER = /^([-−(]?) ?(?:\p{Sc}|[A-Z]{3} )? ?([-−]?)(\d[\d.,' \u00a0\u202f]*) ?(?:\p{Sc}|%|[A-Z]{3})?\)?$/u;
/** Such as a workbook's that was saved without its value. */
const SUM_FORMULA = /^=(SUM|SUBTOTAL)\(/i;
const MAX_NUMBER_CHARS = 40;

/** A number as it reads with a decimal point, and with a decimal comma. */
type Readings = [number, number];

function readingsOf(cell: string): Readings | undefined {
  if (cell.length > MAX_NUMBER_CHARS) return undefined;
  if (/^\d+$/.test(cell)) return [Number(cell), Number(cell)];
  const [, before, after, digits] = NUMBER.exec(cell) ?? [];
  if (!digits) return undefined;
  const sign = before || after ? -1 : 1;
  return [sign * Number(digits.replace(/[^\d.]/g, '')), sign * Number(digits.replace(/[^\d,]/g, '').replace(',', '.'))];
}

/** What some rows add up to. */
class Sums {
  rows = 0;
  private readonly byColumn: Readings[] = [];

  add(numbers: (Readings | undefined)[]): void {
    this.rows++;
    for (const [at, number] of numbers.entries()) {
      const [point = 0, comma = 0] = this.byColumn[at] ?? [];
      if (number) this.byColumn[at] = [point + number[0], comma + number[1]];
    }
  }

  /** Cells show their values rounded, so a sum may be off by a little in its last decimal. */
  has(at: number, number: Readings): boolean {
    return number.some((value, reading) => {
      const decimals = `${value}`.split('.')[1]?.length;
      const slack = decimals ? Math.sqrt(this.rows) / 10 ** Math.max(2, decimals) : 1e-6;
      return value !== 0 && Math.abs(value - (this.byColumn[at]?.[reading] ?? 0)) <= slack;
    });
  }
}

/**
 * A row of totals has a label such as "Total", no other text, and a number that the rows above it add up to. With only
 * some of these signs, a row is in doubt.
 */
export class Totals {
  private readonly all = new Sums();
  private sinceSubtotal = new Sums();
  /** The columns in which some task has an empty cell. */
  private readonly hasGaps: boolean[] = [];

  /** To be called for each row, in order. */
  kindOf(row: string[]): 'task' | 'totals' | 'doubtful' {
    const cells = row.map((cell) => cell.trim());
    const numbers = cells.map(readingsOf);
    const kind = this.judge(cells, numbers);
    if (kind === 'totals') this.sinceSubtotal = new Sums();
    else {
      this.all.add(numbers);
      this.sinceSubtotal.add(numbers);
      for (const [at, cell] of cells.entries()) this.hasGaps[at] ||= cell === '';
    }
    return kind;
  }

  private judge(cells: string[], numbers: (Readings | undefined)[]): 'task' | 'totals' | 'doubtful' {
    const [label = '', ...otherTexts] = cells.filter((cell, at) => cell && !numbers[at] && !SUM_FORMULA.test(cell));
    const first = cells.find(Boolean);
    const isLaidOutSo = label.length <= MAX_LABEL_CHARS && (label ? label === first : !cells[0]);
    const hasMoreText = otherTexts.length > 0;
    if (!isLaidOutSo || cells.length < 2 || this.all.rows === 0 || (hasMoreText && !ONLY_LABEL.test(label)))
      return 'task';

    const isIn = (sums: Sums): boolean => numbers.some((number, at) => number && sums.has(at, number));
    const isSum = cells.some((cell) => SUM_FORMULA.test(cell)) || isIn(this.all) || isIn(this.sinceSubtotal);
    if (hasMoreText) return isSum ? 'doubtful' : 'task';
    const hasNewGap = cells.some((cell, at) => cell === '' && !this.hasGaps[at]);
    if (ONLY_LABEL.test(label)) {
      const isCount = numbers.some((number) => number?.includes(this.all.rows));
      return isSum || (isCount && hasNewGap) ? 'totals' : hasNewGap || numbers.some(Boolean) ? 'doubtful' : 'task';
    }
    if (!isSum) return 'task';
    // A name may end in such a word, and a number may be a sum by chance.
    if (LABEL.test(label)) return hasNewGap ? 'totals' : 'doubtful';
    return hasNewGap && this.all.rows > 1 ? 'doubtful' : 'task';
  }
}
