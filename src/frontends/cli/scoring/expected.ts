import { Template } from '../../../config/tasks/template.js';
import { plain } from '../../../config/text.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import { unknownName } from '../../../contract/parse.js';
import { type Task, taskSchema } from '../../../contract/request.js';
import { attempt } from '../../../util/errors.js';
import { inexactIn } from '../../../util/exact-numbers.js';
import { type Field, fieldsIn, fieldsOfSchema } from '../../../util/fields.js';
import { isObject } from '../../../util/objects.js';

/** The right answer of each row, by the template of `--expect`. */
export class Expected {
  private readonly template: Template;
  private schema: { written: unknown; fields: Field[] } | undefined;

  constructor(
    private readonly text: string,
    private readonly prompt?: string,
  ) {
    this.template = new Template(text);
  }

  /** Checks that a task can be scored. Any field of its own that holds the answer moves to its `input`, which no model sees. */
  take(task: Task): Task {
    const { template, prompt } = this;
    const showsRow = prompt !== undefined && isObject(task.input) && new Template(prompt).fields.length === 0;
    if (showsRow && template.hasPlaceholder && new Template(prompt).hasPlaceholder)
      throw invalid(
        '{} in --prompt is the whole row, which holds the answer. Name the columns that the model may see.',
      );
    const named = template.fields.map((field) => plain(field.replace(/\..*/, '')));
    const fields = Object.entries(task);
    const isData = ([key]: [string, unknown]): boolean => !(key in taskSchema.shape) && named.includes(plain(key));
    const own = fields.filter(isData);
    const taken = Object.fromEntries(fields.filter((field) => !isData(field))) as Task;
    if (own.length > 0) taken.input = { ...Object.fromEntries(own), ...(isObject(task.input) && task.input) } as Json;
    if (this.schema?.written !== task.outputSchema)
      this.schema = { written: task.outputSchema, fields: fieldsOfSchema(task.outputSchema) };
    this.answerFor(taken.input, this.schema?.fields);
    return taken;
  }

  /** Nothing for a row that has none. It throws for an answer that no output with these `fields` could match. */
  answerFor(input: Json = {}, fields: Field[] = []): string | undefined {
    const { template, text } = this;
    const isJson = /^\s*(\{\s*"|\[)/.test(text);
    const answer = template.fill(input, (value, at) => (isJson ? inJson(value, text.slice(0, at)) : value));
    if (template.isBlankFor(input) || !answer.trim()) return undefined;
    if (fields.length > 0) requireFields(answer, fields);
    return answer;
  }
}

/** A cell may hold quotes, and may stand between quotes or not. */
function inJson(value: string, before: string): string {
  const isInString = before.replace(/\\.|[^"]/gs, '').length % 2 === 1;
  if (isInString) return JSON.stringify(value).slice(1, -1);
  return attempt(() => JSON.parse(value)) === undefined || inexactIn(value) ? JSON.stringify(value) : value;
}

function requireFields(answer: string, fields: Field[]): void {
  const names = fields.map((field) => field.join('.'));
  const [only, another] = new Set(fields.map(([key]) => key));
  const named = fieldsIn(attempt(() => JSON.parse(answer))).map((field) => field.join('.'));
  if (named.length === 0 && another !== undefined) {
    throw invalid(
      `--expect must say which of the answer's fields (${names.join(', ')}) it is for, as in '{"${only}":"{{column}}"}'.`,
    );
  }
  const isKnown = (name: string): boolean =>
    names.some((known) => `${name}.`.startsWith(`${known}.`) || known.startsWith(`${name}.`));
  // An answer of one field may also be given as that field's value.
  const isOfOnly = (name: string): boolean => another === undefined && names.includes(`${only}.${name}`);
  const unknown = named.find((name) => !isKnown(name) && !isOfOnly(name));
  if (unknown !== undefined) throw invalid(`--expect: ${unknownName('field', unknown, names)}`);
}
