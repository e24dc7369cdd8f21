import * as z from 'zod';
import { optional } from 'zod';
import { invalid } from '../../contract/errors.js';
import type { JsonSchema } from '../../contract/message.js';
import { EFFORTS } from '../../contract/model.js';
import { parse, strictObject } from '../../contract/parse.js';
import { normalize } from '../../models/schema/normalize.js';
import { repair } from '../../models/schema/repair.js';
import { inexactIn } from '../../util/exact-numbers.js';

const id = z.string();
const flag = optional(z.boolean());
const count = optional(z.number());

const task = {
  description: z.string().describe('A label of a few words'),
  prompt: z.string(),
  provider: optional(z.string()),
  agent: optional(z.string()),
  model: optional(z.string()),
  effort: optional(z.enum(EFFORTS).describe('How hard it thinks')),
  cwd: optional(z.string().describe('A folder inside yours')),
  network: optional(z.array(z.string()).describe('Some of your hosts. Default: all')),
  budget: optional(
    strictObject({ maxSteps: count, tokens: count, cost: count, timeout: optional(z.string()) }).describe(
      'Can only lower the default. timeout: "90s", "5m"',
    ),
  ),
  output_schema: optional(z.record(z.string(), z.unknown()).describe('JSON Schema of an object to get back')),
  isolation: optional(z.literal('worktree').describe('Edit on a git branch of its own')),
  check: optional(z.string().describe('Shell command that must exit 0 after it answers; failures go back to it')),
  rounds: count,
  protect: optional(z.array(z.string()).describe('Globs it cannot change to pass')),
  escalate: optional(z.array(z.string()).describe('Providers or models to try if the check fails')),
  bestOf: optional(z.number().describe('Run this many, keep one')),
  judge: optional(z.string().describe('How to pick among them')),
  inherit: optional(z.enum(['turns', 'steps'])),
};

const taskSchema = strictObject(task);
export type DelegatedTask = z.output<typeof taskSchema>;

const after = optional(
  z.array(z.string()).describe('Descriptions of tasks here that must complete first. It gets their answers and edits'),
);

export const MAX_FAN_OUT = 1000;

export const SCHEMAS = {
  subagent: strictObject({ ...task, run_in_background: flag, continuable: flag }),
  fan_out: strictObject({
    tasks: optional(z.array(taskSchema.extend({ after })).min(1).max(MAX_FAN_OUT)),
    prompt: optional(z.string().describe('In place of tasks: one for each item, with {} for the item or {{field}}')),
    items: optional(
      z
        .array(z.union([z.string(), z.record(z.string(), z.unknown())]))
        .min(1)
        .max(MAX_FAN_OUT),
    ),
    provider: task.provider,
    agent: task.agent,
    model: task.model,
    output_schema: task.output_schema,
    reduce: optional(
      z.string().describe('One more subagent reads all answers with this prompt. You get only its answer'),
    ),
    reduce_model: optional(z.string()),
    save_to: optional(
      z.string().describe('Write the results to this .csv, .xlsx or .jsonl file, and return only counts'),
    ),
    run_in_background: flag,
  }),
  workflow: strictObject({
    script: optional(z.string()),
    name: optional(z.string().describe('Of a script in .claude/workflows')),
    scriptPath: optional(z.string()),
    args: optional(z.union([z.string(), z.record(z.string(), z.unknown()), z.array(z.unknown())])),
    run_in_background: flag,
  }),
  job_output: strictObject({
    subagent_ids: optional(z.array(id).max(MAX_FAN_OUT).describe('Default: all that are running or unread')),
    wait: optional(z.enum(['any', 'all'])),
    timeout_ms: optional(z.number().min(0)),
    offset: optional(z.number().min(0).describe('The character to start from')),
  }),
  merge_subagents: strictObject({
    into: z.string().min(1).describe('A new branch, or one that this tool made'),
    check: optional(
      z.string().describe("Shell command that the merged files must pass. Default: the subagents' checks"),
    ),
    subagent_ids: optional(z.array(id).max(MAX_FAN_OUT).describe('Default: all with a worktree')),
  }),
  job_kill: strictObject({ subagent_id: id }),
  send_message: strictObject({ subagent_id: id, message: z.string().min(1) }),
  interrupt_agent: strictObject({ subagent_id: id }),
  list_agents: strictObject({ scope: optional(z.enum(['children', 'descendants'])) }),
  report: strictObject({ message: z.string().min(1), delivery: optional(z.enum(['quiet', 'wakeup'])) }),
};

export function parametersOf(name: ToolName): JsonSchema {
  const { $schema, ...parameters } = z.toJSONSchema(SCHEMAS[name]);
  return parameters;
}

const parameters = new Map<ToolName, JsonSchema>();

/** Takes what is unambiguous, and refuses the rest as `INVALID_REQUEST`. */
export function parseArguments(name: ToolName, args: unknown): unknown {
  const inexact = inexactIn(JSON.stringify(args ?? {}));
  if (inexact) throw invalid(`In the arguments, ${inexact}.`);
  const schema = parameters.get(name) ?? parametersOf(name);
  parameters.set(name, schema);
  return parse(SCHEMAS[name], repair(normalize(schema), args, { blankIsUnset: true }));
}

export type ToolName = keyof typeof SCHEMAS;
export type Arguments<Name extends ToolName> = z.output<(typeof SCHEMAS)[Name]>;
