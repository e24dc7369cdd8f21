import type { Task } from './request.js';

export const FIX_TASK_FIELDS = [
  ...['provider', 'model', 'effort', 'agent', 'persona', 'instructions', 'budget', 'context', 'continuable'],
  ...['toolFilter', 'sandbox', 'network', 'delegate', 'maxDepth', 'cwd', 'base'],
  ...['check', 'checkTimeout', 'rounds', 'protect', 'escalate', 'bestOf', 'judge'],
] as const;

/** What each task of a fix has. `check` must pass besides, and `prompt` is added to what its child is told. */
export type FixTask = Pick<Task, (typeof FIX_TASK_FIELDS)[number]> & { prompt?: string };
