import { setImmediate as nextTick, setTimeout } from 'node:timers/promises';
import type { TaskFormat } from '../../../config/tasks/format.js';
import type { Layout } from '../../../config/tasks.js';
import { invalid } from '../../../contract/errors.js';
import { unknownName } from '../../../contract/parse.js';
import { type Column, columnsOf, type Marked, type Shape } from '../../../output/columns.js';
import { encodeResults } from '../../../output/file.js';
import type { StoreView } from '../../../runtime/read/view.js';
import { asText } from '../../../util/answers.js';
import { valueAt } from '../../../util/fields.js';
import { oneLine } from '../../../util/text.js';
import { RunOutput } from '../../cli/run-output.js';
import { Score } from '../../cli/scoring/score.js';
import type { TablePage, ValuesPage } from '../api.js';
import { countValues, type Query, select } from './query.js';

/** Under `run --ui`, the event loop is also the run's. */
const RESULTS_PER_TICK = 500;
const PARTIAL_AFTER_MS = 200;
const MAX_CELL_CHARS = 300;
/** How many rows decide the widths of the columns. */
const MEASURED_ROWS = 200;

/** For a run that a program, or a list of whole tasks, began. */
const NO_FILE: Layout = { format: 'jsonl', hasBom: true, lineEnd: '\n' };

/** All that follows from the results so far. */
interface Contents {
  rows: Marked[];
  shape: Shape;
  /** By their names. */
  columns: Map<string, Column>;
  score: TablePage['score'];
  /** Scrolling asks the same again. */
  latest?: { query: string; rows: Marked[] };
}

/** A run's results as `offshoot results --join` gives them. They are in memory, and only new ones are read. */
export class Table {
  private readonly output: RunOutput;
  /** By their rows in the store. A reduce's is no row of the table. */
  private readonly results = new Map<number, Marked>();
  private cursor = 0;
  private reading: Promise<void> = Promise.resolve();
  private known: Contents | undefined;

  constructor(
    readonly store: StoreView,
    private readonly run: string,
  ) {
    this.output = new RunOutput(store, run, {});
  }

  /** With `partial`, a large table gives what it has read so far, so that a page need not stay empty. */
  async page(query: Query, { from = 0, limit = 200, partial = false }): Promise<TablePage> {
    const caughtUp = this.catchUp().then(() => true);
    const isWhole = await (partial ? Promise.race([caughtUp, setTimeout(PARTIAL_AFTER_MS, false)]) : caughtUp);
    const { rows: all, columns, score } = this.contents;
    const cellOf = (row: Marked, { value }: Column): string => oneLine(asText(value(row)), MAX_CELL_CHARS);
    const measured = all.slice(0, MEASURED_ROWS);
    const rows = this.select(query);
    return {
      columns: [...columns].map(([name, column]) => ({
        name,
        isAnswer: column.isAnswer ?? false,
        chars: Math.max(0, ...measured.map((row) => cellOf(row, column).length)),
      })),
      from,
      rows: rows.slice(from, from + limit).map((row) => {
        const { id, stopReason, right } = row;
        return { id, stopReason, right, cells: [...columns.values()].map((column) => cellOf(row, column)) };
      }),
      matched: rows.length,
      total: all.length,
      isWhole,
      score: isWhole ? score : null,
    };
  }

  /** The column's own filter is left out, so that its other values can be seen and chosen. */
  async values({ search, wrong, where: { ...where } = {} }: Query, name: string): Promise<ValuesPage> {
    await this.catchUp();
    delete where[name];
    return countValues(this.select({ search, wrong, where }), this.columnOf(name));
  }

  async download(query: Query, format: TaskFormat): Promise<{ bytes: Buffer; note?: string }> {
    await this.catchUp();
    return encodeResults(format, this.contents.shape, this.select(query));
  }

  private catchUp(): Promise<void> {
    const read = (): Promise<void> => this.read();
    this.reading = this.reading.then(read, read);
    return this.reading;
  }

  private async read(): Promise<void> {
    const { store, run, results } = this;
    let count = 0;
    for (const { cursor, row, result } of store.stored.results(run, this.cursor)) {
      results.set(row, slim(this.output.select(result) ?? result));
      [this.cursor, this.known] = [cursor, undefined];
      if (++count % RESULTS_PER_TICK === 0) await nextTick();
    }
    if (store.countFinished(run) >= results.size) return;
    const finished = new Set(store.finishedRows(run));
    for (const row of results.keys()) if (!finished.has(row)) results.delete(row);
    this.known = undefined;
  }

  private get contents(): Contents {
    if (this.known) return this.known;
    const rows = [...this.results.values()].filter(({ reduced }) => !reduced);
    rows.sort((a, b) => (a.index ?? 0) - (b.index ?? 0));
    const shape = shapeFor(this.output, rows);
    const columns = new Map(columnsOf(shape, rows).map((column, at) => [column.title || `#${at + 1}`, column]));
    this.known = { rows, shape, columns, score: shape.marks?.includes('right') ? scoreOf(rows) : null };
    return this.known;
  }

  private select(query: Query): Marked[] {
    const { contents } = this;
    const asked = JSON.stringify(query);
    if (contents.latest?.query !== asked) {
      // Until a task has ended, the input's columns may not be known.
      const rows =
        contents.rows.length > 0 ? select(contents.rows, [...contents.columns.values()], this.columnOf, query) : [];
      contents.latest = { query: asked, rows };
    }
    return contents.latest.rows;
  }

  private readonly columnOf = (name: string): Column => {
    const { columns } = this.contents;
    const column = columns.get(name);
    if (!column) throw invalid(unknownName('column', name, [...columns.keys()]));
    return column;
  };
}

/** Only what the columns read. A task that was not made from a row has its label as its input. */
const slim = ({ id, index, label, input, stopReason, output, structured, reduced, expected, right }: Marked): Marked =>
  ({ id, index, input: input ?? { label }, stopReason, output, structured, reduced, expected, right }) as Marked;

/** The fields are those of the first task. Where another answers differently, each answer is one cell. */
function shapeFor({ shape, layout }: RunOutput, rows: Marked[]): Shape {
  const hasFields = ({ stopReason, structured }: Marked): boolean =>
    stopReason !== 'completed' ||
    (structured !== null && Object.keys(structured ?? {}).length === 0) ||
    shape.fields.some((field) => valueAt(structured, field.slice(0, 1)) !== undefined);
  return { ...shape, fields: rows.every(hasFields) ? shape.fields : [], joined: layout ?? NO_FILE };
}

function scoreOf(rows: Marked[]): TablePage['score'] {
  const score = new Score();
  for (const row of rows) score.add(row);
  return { wrong: rows.filter(({ right }) => right === false).length, lines: score.lines() };
}
