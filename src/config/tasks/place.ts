import { SubagentError } from '../../contract/errors.js';

/** Puts a task's file and line before the reason that it was refused. Any other error stays as it is. */
export const withPlace = (error: unknown, where: string | undefined): unknown =>
  error instanceof SubagentError && where ? new SubagentError(error.code, `${where}: ${error.message}`) : error;
