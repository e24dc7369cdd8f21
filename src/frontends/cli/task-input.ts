import { createReadStream, existsSync, fstatSync } from 'node:fs';
import { attachmentOf } from '../../config/tasks/attachment.js';
import type { TaskFormat } from '../../config/tasks/format.js';
import { withPlace } from '../../config/tasks/place.js';
import { Template } from '../../config/tasks/template.js';
import type { Layout, TaskFile } from '../../config/tasks.js';
import { MB, readAll, readText } from '../../config/text.js';
import { invalid } from '../../contract/errors.js';
import type { JsonSchema } from '../../contract/message.js';
import type { Attachment, Task } from '../../contract/request.js';
import { messageOf } from '../../util/errors.js';
import { MAX_FILE_BYTES } from '../../util/files/io.js';
import { extended, isObject } from '../../util/objects.js';
import { type BudgetFlags, budgetOf, given } from './flags.js';
import { note } from './output/streams.js';
import { oneLine, shellWord } from './output/text.js';
import { isPipedOrRedirected, readStandardInput } from './piped-input.js';
import { Expected } from './scoring/expected.js';

export interface TaskFlags
  extends BudgetFlags,
    Pick<Task, 'provider' | 'model' | 'effort' | 'agent' | 'isolation' | 'base' | 'continuable'>,
    Pick<Task, 'check' | 'checkTimeout' | 'rounds' | 'protect' | 'escalate' | 'bestOf' | 'judge'> {
  prompt?: string;
  promptFile?: string;
  attach?: string[];
  label?: string;
  noTools?: boolean;
  join?: boolean;
  inputFormat?: TaskFormat;
  null?: boolean;
  sheet?: string;
  outputSchema?: string;
  expect?: string;
}

const MAX_PROMPT_BYTES = 8 * MB;

export class TaskInput {
  private where: string | undefined;
  private hasCheck = false;
  private opened: Promise<TaskFile> | undefined;
  private readonly defaults: Partial<Task>;
  readonly prompt: string | undefined;
  /** A file that the user names outright is theirs to name, so no sandbox applies to it. */
  private attached: Promise<Attachment[]> | undefined;
  private readonly attachedByRow: string[];
  readonly expected: Expected | undefined;

  constructor(
    private readonly file: string | undefined,
    private readonly flags: TaskFlags,
  ) {
    const { promptFile, attach = [] } = flags;
    this.prompt = promptFile === undefined ? flags.prompt : readText(promptFile, MAX_PROMPT_BYTES).replace(/\n$/, '');
    if (file === undefined) checkLonePrompt({ ...flags, prompt: this.prompt });
    else if (this.prompt === undefined) refuseIfPrompt(file);
    this.expected = flags.expect === undefined ? undefined : new Expected(flags.expect, this.prompt);
    this.attachedByRow = attach.filter((path) => file !== undefined && new Template(path).hasPlaceholder);
    if (file === '-' && attach.includes('-'))
      throw invalid('Standard input holds the tasks, so it cannot be attached too.');
    const { provider, agent, isolation, base, continuable } = flags;
    const outputSchema = flags.outputSchema === undefined ? undefined : readSchema(flags.outputSchema);
    // Otherwise these flags only replace the defaults, which an agent's own would win over.
    const { model, effort }: TaskFlags = agent ? flags : {};
    const { check, checkTimeout, rounds, protect, escalate, bestOf, judge } = flags;
    const checking = { check, checkTimeout, rounds, protect, escalate, bestOf, judge };
    const toolFilter = flags.noTools ? { allow: [] } : undefined;
    this.defaults = given({
      provider,
      agent,
      model,
      effort,
      isolation,
      base,
      continuable,
      outputSchema,
      toolFilter,
      ...checking,
    });
  }

  /** Reads what every task is given. Call it before anything is started, since a pipe may take long. */
  readAttachments(): Promise<Attachment[]> {
    const paths = (this.flags.attach ?? []).filter((path) => !this.attachedByRow.includes(path));
    this.attached ??= readAttachments(paths, this.file === undefined && isPipedOrRedirected());
    return this.attached;
  }

  /** How the file is laid out, if each task keeps its row for `--join`. */
  async layout(): Promise<Layout | undefined> {
    const keepsRows = this.flags.join || this.prompt !== undefined;
    return keepsRows && this.file !== undefined ? (await this.open(this.file)).layout : undefined;
  }

  /** `take` must check each task before it reads the next. If it refuses one, the error gets the file and line. */
  async feed<T>(take: (tasks: AsyncIterable<Task>) => Promise<T>): Promise<T> {
    try {
      return await take(this.tasks());
    } catch (error) {
      throw withPlace(error, this.where);
    }
  }

  private open(file: string): Promise<TaskFile> {
    const { inputFormat: format, null: nul, sheet, label, join: keepsItems } = this.flags;
    const options = { template: this.prompt, format, nul, sheet, label, attach: this.attachedByRow, keepsItems };
    this.opened ??= import('../../config/tasks.js').then(({ openTasks }) =>
      openTasks(file, { ...options, onNote: note }),
    );
    return this.opened;
  }

  private async *tasks(): AsyncGenerator<Task> {
    yield* this.read();
    const idle = (['protect', 'escalate'] as const).find((name) => this.flags[name]);
    if (idle && !this.hasCheck) throw invalid(`--${idle} applies only to tasks with a check; add --check.`);
  }

  private async *read(): AsyncGenerator<Task> {
    const attached = await this.readAttachments();
    if (this.file === undefined)
      return yield this.complete({ prompt: this.prompt ?? '', label: this.flags.label }, attached);
    const { tasks } = await this.open(this.file);
    for await (const { task, where } of tasks) {
      this.where = where;
      yield this.complete(task, attached);
      this.where = undefined;
    }
  }

  private complete(task: Task, attached: Attachment[]): Task {
    const { budget = {} } = task;
    // In a file where only some tasks have a check, these flags are for those.
    const { protect, escalate, ...unchecked } = this.defaults;
    const isChecked = (task.check ?? this.flags.check) !== undefined;
    this.hasCheck ||= isChecked;
    const whole: Task = extended(extended(isChecked ? this.defaults : unchecked, task), {
      budget: isObject(budget) ? extended(budgetOf(this.flags), budget) : budget,
    });
    // A task's own list of tools wins, but one that only denies some must not bring back the rest.
    if (this.flags.noTools && isObject(task.toolFilter)) whole.toolFilter = { allow: [], ...task.toolFilter };
    if (attached.length > 0) whole.attach = [...attached, ...[task.attach ?? []].flat()];
    return this.expected?.take(whole) ?? whole;
  }
}

/** `-` is standard input. One that `isPiped` is attached unasked, unless it is empty, as a CI job's often is. */
async function readAttachments(paths: string[], isPiped: boolean): Promise<Attachment[]> {
  const attachments: Attachment[] = [];
  const isAsked = paths.some((path) => path === '-' || path === '/dev/stdin');
  for (const path of new Set(isPiped && !isAsked ? [...paths, '-'] : paths)) {
    const name = path === '-' ? 'standard input' : path;
    const bytes = await (path === '-' ? readStandardInput() : readAll(createReadStream(path), path, MAX_FILE_BYTES));
    if (path === '-' && bytes.length === 0) {
      if (isAsked) throw invalid('--attach: standard input is empty.');
      note('Standard input is empty, so it is not attached.');
      continue;
    }
    // Checked here, or the error would seem to be the first row's.
    attachmentOf(name, () => bytes);
    attachments.push({ name, bytes });
  }
  return attachments;
}

function refuseIfPrompt(file: string): void {
  if (/\s/.test(file) && !/\.(jsonl?|ndjson|ya?ml|[ct]sv|txt|xlsx)$/i.test(file) && !existsSync(file))
    throw invalid(
      `There is no file called ${shellWord(oneLine(file, 80))}. To run that as a task, put --prompt before it.`,
    );
}

function checkLonePrompt({ prompt, inputFormat, null: nul, sheet, join, attach = [] }: TaskFlags): void {
  if (prompt === undefined) throw invalid('Give a file of tasks, - for standard input, or one task with --prompt.');
  if (join) throw invalid('--join needs a file of tasks, or - for standard input.');
  if (inputFormat || nul || sheet)
    throw invalid('-0, --sheet and --input-format need a file of tasks, or - for standard input.');
  if (/\{\}|\{\{.+\}\}/.test([prompt, ...attach].join()) && !attach.includes('-') && fstatSync(0).isFIFO()) {
    throw invalid(
      'To fill the prompt from the pipe, add - after "run". To attach the pipe, add --attach -. To ignore it, add </dev/null.',
    );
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
