import type { Task } from '../contract/request.js';
import type { TaskFormat } from './tasks/format.js';
import { withPlace } from './tasks/place.js';

export interface LoadTasksOptions {
  /** Templates, which are filled in from each line or row. */
  prompt?: string;
  label?: string;
  attach?: string[];
  format?: TaskFormat;
  /** Of a workbook: a sheet's name, or its place from 1. */
  sheet?: string;
  /** Called with each task. A `SubagentError` that it throws gets the task's file and line. */
  validate?(task: Task): unknown;
}

/** Reads a file of tasks as `offshoot run` does, one task at a time. */
export async function* loadTasks(file: string, options: LoadTasksOptions = {}): AsyncGenerator<Task, void> {
  const { prompt: template, label, attach, format, sheet, validate } = options;
  const { parse } = await import('../contract/parse.js');
  const { taskSchema } = await import('../contract/request.js');
  const { openTasks } = await import('./tasks.js');
  for await (const { task, where } of (await openTasks(file, { template, label, attach, format, sheet })).tasks) {
    try {
      parse(taskSchema, task);
      await validate?.(task);
    } catch (error) {
      throw withPlace(error, where);
    }
    yield task;
  }
}
