import { fstatSync } from 'node:fs';
import type { TaskFormat } from '../config/tasks/format.js';
import { readText } from '../config/text.js';
import { invalid, messageOf, SubagentError } from '../contract/errors.js';
import type { JsonSchema } from '../contract/message.js';

import type { Task } from '../contract/request.js';
import { isObject } from '../schema/keywords.js';
import { type BudgetFlags, budgetOf, given } from './flags.js';

export interface TaskFlags
  extends BudgetFlags,
    Pick<Task, 'provider' | 'model' | 'effort' | 'agent' | 'isolation' | 'continuable'>,
    Pick<Task, 'check' | 'checkTimeout' | 'rounds' | 'protect' | 'escalate' | 'bestOf' | 'judge'> {
  prompt?: string;
  inputFormat?: TaskFormat;
  null?: boolean;

  outputSchema?: string;
}

export class TaskInput {
  private where: string | undefined;
  private hasCheck = false;
  private readonly defaults: Partial<Task>;

  constructor(
    private readonly file: string | undefined,
    private readonly flags: TaskFlags,
  ) {
    if (file === undefined) checkLonePrompt(flags);
    const { provider, agent, isolation, continuable } = flags;
    const outputSchema = flags.outputSchema === undefined ? undefined : readSchema(flags.outputSchema);
    // Otherwise these flags only replace the defaults, which an agent's own would win over.
    const { model, effort }: TaskFlags = agent ? flags : {};
    const { check, checkTimeout, rounds, protect, escalate, bestOf, judge } = flags;
    const checking = { check, checkTimeout, rounds, protect, escalate, bestOf, judge };
    this.defaults = given({ provider, agent, model, effort, isolation, continuable, outputSchema, ...checking });
  }

  /** `take` must check each task before it reads the next. If it refuses one, the error gets the file and line. */
  async feed<T>(take: (tasks: AsyncIterable<Task>) => Promise<T>): Promise<T> {
    try {
      return await take(this.tasks());
    } catch (error) {
      if (!(error instanceof SubagentError) || !this.where) throw error;
      throw new SubagentError(error.code, `${this.where}: ${error.message}`);
    }
  }

  private async *tasks(): AsyncGenerator<Task> {
    yield* this.read();
    const idle = (['protect', 'escalate'] as const).find((name) => this.flags[name]);
    if (idle && !this.hasCheck) throw invalid(`--${idle} applies only to tasks with a check; add --check.`);
  }

  private async *read(): AsyncGenerator<Task> {
    const { prompt, inputFormat: format, null: nul } = this.flags;
    if (this.file === undefined) return yield this.complete({ prompt: prompt ?? '' });
    const { readTasks } = await import('../config/tasks.js');
    for await (const { task, where } of readTasks(this.file, { template: prompt, format, nul })) {
      this.where = where;
      yield this.complete(task);
      this.where = undefined;
    }
  }

  private complete(task: Task): Task {
    const { budget = {} } = task;
    // In a file where only some tasks have a check, these flags are for those.
    const { protect, escalate, ...unchecked } = this.defaults;
    const isChecked = (task.check ?? this.flags.check) !== undefined;
    this.hasCheck ||= isChecked;
    return {
      ...(isChecked ? this.defaults : unchecked),
      ...task,
      budget: isObject(budget) ? { ...budgetOf(this.flags), ...budget } : budget,
    };
  }
}

function checkLonePrompt({ prompt, inputFormat, null: nul }: TaskFlags): void {
  if (prompt === undefined) throw invalid('Give a file of tasks, - for standard input, or one task with --prompt.');
  if (inputFormat || nul) throw invalid('-0 and --input-format need a file of tasks, or - for standard input.');
  if (/\{\}|\{\{.+\}\}/.test(prompt) && fstatSync(0).isFIFO()) {
    throw invalid('To fill the prompt from the pipe, add - after "run". To send it as it is, add </dev/null.');
  }
}

function readSchema(fileOrJson: string): JsonSchema {
  const text = /^\s*\{/.test(fileOrJson) ? fileOrJson : readText(fileOrJson);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw invalid(`--output-schema is not valid JSON: ${messageOf(error)}.`);
  }
}
