import { invalid, messageOf } from '../contract/errors.js';
import type { Json } from '../contract/message.js';
import { type Task, taskSchema } from '../contract/request.js';
import { NEEDS_UNIT } from '../contract/schema.js';
import { isObject } from '../schema/keywords.js';
import { taskOfRow } from './tasks/columns.js';
import { formatOfContent, formatOfName, type TaskFormat } from './tasks/format.js';
import { readJson } from './tasks/json.js';
import { readLines } from './tasks/lines.js';
import { type Item, openSource, type Source } from './tasks/source.js';
import { Template } from './tasks/template.js';
import { writtenEffort } from './written.js';

export interface TaskFileOptions {
  format?: TaskFormat;
  template?: string;
  nul?: boolean;
}

export interface PlacedTask {
  /** Its shape is for the runtime to check. */
  task: Task;
  where: string;
}

/** Streams the tasks of a file, or with `-` of standard input. A refusal names the file and line. */
export async function* readTasks(file: string, options: TaskFileOptions = {}): AsyncGenerator<PlacedTask> {
  const { nul = false } = options;
  const template = options.template === undefined ? undefined : new Template(options.template);
  if (template && !template.hasPlaceholder) {
    throw invalid(
      'With a file of tasks, --prompt is a template: put {} where the line goes, or {{column}} for a field.',
    );
  }
  const named = nul ? 'lines' : (options.format ?? formatOfName(file));
  const source = await openSource(file, nul);
  const format = named ?? formatOfContent(source, template);
  const toTask = (value: unknown): Task => {
    if (template) return template.task(value as Json);
    return taskOf(format === 'csv' || format === 'tsv' ? taskOfRow(value as Record<string, string>) : value);
  };

  let isEmpty = true;
  for await (const { value, line } of await itemsOf(source, format, template, nul)) {
    let task: Task;
    try {
      task = toTask(value);
    } catch (error) {
      throw source.refuse(line, messageOf(error));
    }
    isEmpty = false;
    yield { task, where: `${source.name}:${line}` };
  }
  if (isEmpty) throw invalid(`There is no task in ${source.name}.`);
}

async function itemsOf(
  source: Source,
  format: TaskFormat,
  template: Template | undefined,
  nul: boolean,
): Promise<AsyncIterable<Item>> {
  switch (format) {
    case 'lines':
      return readLines(source, nul ? '\0' : '\n');
    case 'json':
    case 'jsonl':
      return readJson(source);
    case 'yaml':
      return (await import('./tasks/yaml.js')).readYaml(source);
    case 'csv':
    case 'tsv':
      if (template?.fields.length === 0) {
        throw source.refuse(
          1,
          'Name a column in --prompt, as {{column}}. If there is no header, pass --input-format lines.',
        );
      }
      return (await import('./tasks/table.js')).readTable(source, template?.fields ?? ['prompt']);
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
  // One that cannot be read is left for the runtime to refuse.
  if ('effort' in task) task.effort = writtenEffort.safeParse(task.effort).data ?? task.effort;
  if (task.prompt === undefined && Object.keys(task).every((key) => key in taskSchema.shape))
    throw invalid('This task has no prompt.');
  return (typeof task.label === 'number' ? { ...task, label: String(task.label) } : task) as Task;
}

/** Exports write null for a field that a task leaves out. */
const withoutNulls = (fields: Record<string, unknown>): Record<string, unknown> =>
  Object.fromEntries(Object.entries(fields).filter(([, field]) => field !== null));
