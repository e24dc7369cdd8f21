import { Template } from '../../../config/tasks/template.js';
import { plain } from '../../../config/text.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import { type Task, taskSchema } from '../../../contract/request.js';
import { isObject } from '../../../util/objects.js';

/** Takes the right answers out of tasks, by the template of `--expect`. */
export class Expected {
  readonly answers: string[] = [];
  private readonly template: Template;

  constructor(
    text: string,
    private readonly prompt: string | undefined,
  ) {
    this.template = new Template(text);
  }

  /** Notes a task's answer, and gives the task without any field of its own that held it. */
  take(task: Task): Task {
    const { template, prompt } = this;
    const { input } = task;
    const showsRow = prompt !== undefined && isObject(input) && new Template(prompt).fields.length === 0;
    if (showsRow && template.hasPlaceholder)
      throw invalid(
        '{} in --prompt is the whole row, which holds the answer. Name the columns that the model may see.',
      );
    const named = template.fields.map((field) => plain(field.replace(/\..*/, '')));
    const fields = Object.entries(task);
    const isData = ([key]: [string, unknown]): boolean => !(key in taskSchema.shape) && named.includes(plain(key));
    const own = Object.fromEntries(fields.filter(isData));
    const answer = template.fill((isObject(input) || input === undefined ? { ...own, ...input } : input) as Json);
    if (!answer.trim()) throw invalid('--expect gives no answer for this task.');
    this.answers.push(answer);
    return Object.fromEntries(fields.filter((field) => !isData(field))) as Task;
  }
}
