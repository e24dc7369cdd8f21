import { isTyped, type Tool, type ToolContext, type ToolDefinition, toJsonSchema } from '../../contract/tool.js';
import { check } from '../../models/schema/check.js';
import type { Schema } from '../../models/schema/keywords.js';
import { normalize } from '../../models/schema/normalize.js';

/** What both OpenAI and Anthropic accept. */
const NAME = /^[\w-]{1,64}$/;

const schemas = new WeakMap<Tool, Schema>();

export function describeTool({
  name,
  description,
  parameters = { type: 'object', properties: {} },
  readOnly,
  needsApproval,
}: Tool): ToolDefinition {
  const { $schema, ...schema } = toJsonSchema(parameters);
  return {
    name,
    description,
    parameters: schema,
    ...(readOnly && { readOnly: true }),
    ...(needsApproval && { mayNeedApproval: true }),
  };
}

/** Does one thing with a call of a user's tool. It throws for arguments that do not match the tool's schema. */
export type ToolUse<T> = (tool: Tool, args: Record<string, unknown>, context: ToolContext) => Promise<T>;

export const runUserTool: ToolUse<unknown> = async (tool, args, context) =>
  tool.execute(await parsed(tool, args), context);

/** It is asked about the arguments that `execute` would get. */
export const wantsApproval: ToolUse<boolean> = async (tool, args, context) => {
  const checked = await parsed(tool, args);
  return Boolean(
    typeof tool.needsApproval === 'function' ? await tool.needsApproval(checked, context) : tool.needsApproval,
  );
};

async function parsed(tool: Tool, args: Record<string, unknown>): Promise<Record<string, unknown>> {
  const { parameters = {} } = tool;
  const schema = schemas.get(tool) ?? schemaOf(parameters);
  schemas.set(tool, schema);
  const checked = await check(schema, isTyped(parameters) ? parameters : undefined, args);
  if ('problem' in checked) throw new Error(`The arguments do not match the schema: ${checked.problem}`);
  return checked.parsed as Record<string, unknown>;
}

/** A tool whose schema cannot be read, as for a remote reference, still runs, with its arguments as they were sent. */
function schemaOf(parameters: NonNullable<Tool['parameters']>): Schema {
  try {
    return normalize(toJsonSchema(parameters));
  } catch {
    return {};
  }
}

export function checkTool(tool: Tool | undefined, index: number): void {
  if (typeof tool?.name !== 'string' || !NAME.test(tool.name)) {
    throw new Error(`tool ${index + 1} needs a name of up to 64 letters, digits, _ and -`);
  }
  if (typeof tool.description !== 'string') throw new Error(`the tool ${tool.name} needs a description`);
  if (typeof tool.execute !== 'function') throw new Error(`the tool ${tool.name} needs an execute function`);
  if (!['undefined', 'boolean', 'function'].includes(typeof tool.needsApproval))
    throw new Error(`needsApproval of ${tool.name} must be true, false or a function`);
  if (describeTool(tool).parameters.type !== 'object') {
    throw new Error(`the parameters of ${tool.name} must describe an object, with type: 'object'`);
  }
}
