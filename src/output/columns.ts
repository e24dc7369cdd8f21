import { QUOTED } from '../config/tasks/header.js';
import type { Layout } from '../config/tasks.js';
import type { SubagentResult } from '../contract/result.js';
import { distinctFields, type Field, fieldsIn, valueAt } from '../util/fields.js';
import { isObject } from '../util/objects.js';

/** What `--expect` and `--changed` add to a result. */
export interface Marks {
  expected?: string;
  right?: boolean;
  before?: Pick<SubagentResult, 'stopReason' | 'output' | 'structured'>;
}

export type Marked = SubagentResult & Marks;

/** What decides the columns of a run's results. */
export interface Shape {
  /** Of the output schema. */
  fields: Field[];
  marks?: (keyof Marks)[];
  /** Each answer is written beside its row of this file, in place of the whole result. */
  joined?: Layout;
}

export interface Column {
  title: string;
  /** In a joined table: it is not one of the input's. */
  isAnswer?: true;
  value(result: Marked): unknown;
  /** Whether the space around its text was a part of it. By default it is. */
  keepsSpace?(result: Marked): boolean;
}

/** `results` say which fields the input has. */
export function columnsOf(shape: Shape, results: Iterable<Marked>): Column[] {
  const { fields, joined } = shape;
  if (!joined)
    return [
      ...resultColumns(
        fields,
        inputFields(results, ({ input }) => input),
      ),
      ...markColumns(shape),
    ];
  const own = joined.table
    ? joined.table.columns.map(({ key, title }) => cellColumn(key, title, joined))
    : inputFields(results, rowOf).map((field) => fieldColumn(field, rowOf));
  const taken = own.map(({ title }) => title);
  return [
    ...own,
    ...answerColumns(shape).map((column) => ({
      ...column,
      title: freeName(column.title, taken),
      isAnswer: true as const,
    })),
  ];
}

/** A row with its answer, for a format that can nest. */
export function joinedObject(shape: Shape): (result: Marked) => object {
  const columns = answerColumns({ ...shape, fields: distinctFields(shape.fields.map((field) => field.slice(0, 1))) });
  return (result) => {
    const own = Object.entries(rowOf(result));
    const taken = own.map(([name]) => name);
    return Object.fromEntries([...own, ...columns.map(({ title, value }) => [freeName(title, taken), value(result)])]);
  };
}

function rowOf({ input }: SubagentResult): Record<string, unknown> {
  if (!isObject(input)) return { input };
  if (!(QUOTED in input)) return input;
  const { [QUOTED]: _, ...row } = input;
  return row;
}

function inputFields(results: Iterable<Marked>, read: (result: Marked) => unknown): Field[] {
  function* all(): Generator<Field> {
    for (const result of results) yield* fieldsIn(read(result)).filter(([key]) => key !== QUOTED);
  }
  return distinctFields(all());
}

const fieldColumn = (field: Field, read: (result: Marked) => unknown): Column => ({
  title: field.join('.'),
  value: (result) => valueAt(read(result), field) ?? null,
});

const cellColumn = (key: string, title: string, { isAsWritten }: Layout): Column => ({
  title,
  value: ({ input }) => valueAt(input, [key]),
  keepsSpace: ({ input }) => !isAsWritten || [valueAt(input, [QUOTED])].flat().includes(key),
});

/** Text from a task that did not complete is no answer. */
export const answerIn = ({ stopReason, structured, output }: NonNullable<Marks['before']>): unknown =>
  stopReason === 'completed' ? (structured ?? output) : null;

function answerColumns(shape: Shape): Column[] {
  const fields = shape.fields.map((field) => fieldColumn(field, ({ structured }) => structured));
  return [
    ...(fields.length > 0 ? fields : [{ title: 'output', value: answerIn }]),
    { title: 'stopReason', value: ({ stopReason }) => stopReason },
    ...markColumns(shape),
  ];
}

const markColumns = ({ marks = [] }: Shape): Column[] =>
  marks.map((title) => ({
    title,
    value: (result) => (title === 'before' ? result.before && answerIn(result.before) : result[title]) ?? null,
  }));

/** An answer never replaces a column of the input, such as the true label. */
const freeName = (name: string, taken: string[]): string =>
  taken.some((other) => other.trim().toLowerCase() === name.toLowerCase()) ? freeName(`answer.${name}`, taken) : name;

const resultColumns = (fields: Field[], inputs: Field[]): Column[] => [
  ...plain('index', 'label', 'stopReason', 'output'),
  ...spread('structured', fields),
  ...plain('diagnostic'),
  ...spread('input', inputs),
  { title: 'artifacts', value: ({ artifacts }) => (artifacts.length > 0 ? artifacts : null) },
  ...plain('provider'),
  ...(['steps', 'inputTokens', 'outputTokens', 'cost'] as const).map(
    (title): Column => ({ title, value: ({ treeUsage }) => treeUsage[title] }),
  ),
  ...plain('durationMs', 'id', 'run'),
];

const plain = (...names: (keyof SubagentResult)[]): Column[] =>
  names.map((title) => ({ title, value: (result) => result[title] }));

/** A column for each field, and one for the whole, since a later task may have other fields. */
const spread = (part: 'structured' | 'input', fields: Field[]): Column[] => [
  ...fields.map((field) => fieldColumn([part, ...field], (result) => result)),
  ...plain(part),
];
