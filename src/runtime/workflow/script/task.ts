import type { Json } from '../../../contract/message.js';
import { WORKFLOW } from '../../../contract/workflow.js';
import { attempt } from '../../../util/errors.js';
import { parseScript } from './parse.js';

export interface WorkflowTask {
  provider: string;
  prompt: string;
  label: string;
  input: Json | undefined;
}

/** Throws for a script that cannot be run. Models often give an object as text, so such `args` are parsed. */
export function workflowTask(script: string, args: unknown): WorkflowTask {
  const parsed = typeof args === 'string' && /^\s*[[{]/.test(args) ? attempt(() => JSON.parse(args)) : undefined;
  return { provider: WORKFLOW, prompt: script, label: parseScript(script).name, input: parsed ?? args };
}
