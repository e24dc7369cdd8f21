import { invalid } from '../contract/errors.js';
import type { Json } from '../contract/message.js';
import { NEEDS_UNIT } from '../contract/parse.js';
import { type Task, taskSchema } from '../contract/request.js';
import { messageOf } from '../util/errors.js';
import { isObject } from '../util/objects.js';
import { firstFew } from '../util/text.js';
import { taskOfRow } from './tasks/columns.js';
import { formatOfContent, formatOfName, type TaskFormat, type TextFormat } from './tasks/format.js';
import { readJson } from './tasks/json.js';
import { readLines } from './tasks/lines.js';
import { type Item, type Items, openSource, type Source } from './tasks/source.js';
import { Template } from './tasks/template.js';
import { Totals } from './tasks/totals.js';
import { withCounts, writtenEffort } from './written.js';

export interface TaskFileOptions {
  format?: TaskFormat;
  template?: string;
  nul?: boolean;
  /** Of a workbook: a sheet's name, or its place from 1. */
  sheet?: string;
  /** Templates for each task's label, and for the paths of its attachments. */
  label?: string;
  attach?: string[];
  /** Each task's `input` is its item as it stands in the file. */
  keepsItems?: boolean;
  /** Is told what the user should know about how the file was read. */
  onNote?(note: string): void;
}

export interface PlacedTask {
  /** Its shape is for the runtime to check. */
  task: Task;
  where: string;
}

/** What it takes to write a file of the same kind. */
export type Layout = Source['saved'] &
  Pick<Items, 'table'> & {
    format: TaskFormat;
    /** Each task's `input` has its cells as they stand in the file, with any space around them. */
    isAsWritten?: boolean;
  };

export interface TaskFile {
  layout: Layout;
  tasks: AsyncIterable<PlacedTask>;
}

const MAYBE_TOTALS =
  'This last row looks like a row of totals. If it is one, delete it. If it is a task, move it above another row.';

/** Streams the tasks of a file, or with `-` of standard input. A refusal names the file and line. */
export async function openTasks(file: string, options: TaskFileOptions = {}): Promise<TaskFile> {
  const [template, label] = [options.template, options.label].map((text) =>
    text === undefined ? text : new Template(text),
  );
  const attach = (options.attach ?? []).map((text) => new Template(text));
  if (template && !template.hasPlaceholder && attach.length === 0) {
    throw invalid(
      'With a file of tasks, --prompt is a template: put {} where the line goes, or {{column}} for a field.',
    );
  }
  const fields = [template, label, ...attach].flatMap((each) => each?.fields ?? []);
  const { items, layout, note, ...source } = await openItems(file, options, fields);
  const { table } = layout;

  function toTask({ value, written }: Item): Task {
    const item = value as Json;
    const task = template ? template.task(item) : taskOf(table ? taskOfRow(item as Record<string, string>) : item);
    if (label) task.label = (template ? undefined : task.label) ?? label.fill(item);
    const paths = attach.flatMap((path) => (path.isBlankFor(item) ? [] : path.fill(item)));
    if (paths.length > 0) task.attach = [...[task.attach ?? []].flat(), ...paths];
    if (options.keepsItems) task.input = written?.() ?? item;
    return task;
  }

  async function* tasks(): AsyncGenerator<PlacedTask> {
    if (note) options.onNote?.(note);
    const totals = new Totals();
    const leftOut: number[] = [];
    let isEmpty = true;
    let doubtful: number | undefined;
    for await (const item of items) {
      const kind = item.cells && totals.kindOf(item.cells);
      doubtful = kind === 'doubtful' ? item.line : undefined;
      if (kind === 'totals') {
        leftOut.push(item.line);
        continue;
      }
      let task: Task;
      try {
        task = toTask(item);
      } catch (error) {
        throw source.refuse(item.line, messageOf(error));
      }
      isEmpty = false;
      yield { task, where: `${source.name}:${item.line}` };
    }
    if (doubtful) throw source.refuse(doubtful, MAYBE_TOTALS);
    if (leftOut.length > 0)
      options.onNote?.(
        `${source.name}:${firstFew(leftOut.map(String), 10)}: A row of totals is not a task, so it is left out.`,
      );
    // A pipeline's earlier stage may rightly have found nothing to do.
    if (isEmpty && file !== '-') throw invalid(`There is no task in ${source.name}.`);
  }
  return { layout: { ...layout, isAsWritten: options.keepsItems }, tasks: tasks() };
}

/** `fields` are those that the templates name. */
async function openItems(
  file: string,
  { template, nul = false, sheet, ...options }: TaskFileOptions,
  fields: string[],
): Promise<Pick<Items, 'items'> & Pick<Source, 'name' | 'refuse'> & { layout: Layout; note?: string }> {
  const named = nul ? 'lines' : (options.format ?? formatOfName(file));
  const columns = template === undefined ? ['prompt', ...fields] : fields;
  if (columns.length === 0 && named === 'xlsx') throw invalid('Name a column in --prompt, as {{column}}.');
  if (named === 'xlsx') {
    const { table, ...read } = await (await import('./tasks/sheet.js')).readSheet(file, columns, sheet);
    return { ...read, layout: { hasBom: true, lineEnd: '\n', table, format: named } };
  }
  if (sheet !== undefined) throw invalid('--sheet applies only to an .xlsx file.');
  const source = await openSource(file, nul);
  const format = named ?? formatOfContent(source, template === undefined ? undefined : fields);
  const { items, table } = await itemsOf(source, format, columns, nul);
  const isJson = format === 'json' || format === 'jsonl';
  const layout: Layout = {
    ...source.saved,
    table,
    format: isJson ? (/^\s*\[/.test(source.head) ? 'json' : 'jsonl') : format,
  };
  return { items, layout, name: source.name, refuse: source.refuse };
}

async function itemsOf(source: Source, format: TextFormat, columns: string[], nul: boolean): Promise<Items> {
  switch (format) {
    case 'lines':
      return { items: readLines(source, nul ? '\0' : '\n') };
    case 'json':
    case 'jsonl':
      return { items: readJson(source) };
    case 'yaml':
      return { items: (await import('./tasks/yaml.js')).readYaml(source) };
    case 'csv':
    case 'tsv':
      if (columns.length === 0) {
        throw source.refuse(
          1,
          'Name a column in --prompt, as {{column}}. If there is no header, pass --input-format lines.',
        );
      }
      return (await import('./tasks/table.js')).readTable(source, columns, format === 'tsv');
  }
}

function taskOf(value: unknown): Task {
  if (typeof value === 'string') return { prompt: value };
  if (!isObject(value)) throw invalid('Expected a task: its prompt, or an object with a "prompt".');
  if (isObject(value.budget) && typeof value.budget.timeout === 'number')
    throw invalid(`budget.timeout: ${NEEDS_UNIT}`);
  if (typeof value.checkTimeout === 'number') throw invalid(`checkTimeout: ${NEEDS_UNIT}`);
  if (Array.isArray(value.tasks)) throw invalid('Expected the list of tasks itself, with no "tasks" key around it.');
  const task = withoutNulls(value);
  // Not in `context`, `input` or a schema, where a null is the user's own data.
  for (const key of ['budget', 'toolFilter']) if (isObject(task[key])) task[key] = withoutNulls(task[key]);
  if (task.budget) task.budget = withCounts(task.budget);
  // One that cannot be read is left for the runtime to refuse.
  if ('effort' in task) task.effort = writtenEffort.safeParse(task.effort).data ?? task.effort;
  if (task.prompt === undefined && Object.keys(task).every((key) => key in taskSchema.shape))
    throw invalid('This task has no prompt.');
  // A label may be written as a number, and so may the name of one.
  if (task.after !== undefined)
    task.after = [task.after].flat().map((label) => (typeof label === 'number' ? String(label) : label));
  return (typeof task.label === 'number' ? { ...task, label: String(task.label) } : task) as Task;
}

/** Exports write null for a field that a task leaves out. */
const withoutNulls = (fields: Record<string, unknown>): Record<string, unknown> =>
  Object.fromEntries(Object.entries(fields).filter(([, field]) => field !== null));
