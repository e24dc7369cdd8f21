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
}: Tool): ToolDefinition {
  const { $schema, ...schema } = toJsonSchema(parameters);
  return { name, description, parameters: schema, ...(readOnly && { readOnly: true }) };
}

export async function runUserTool(tool: Tool, args: Record<string, unknown>, context: ToolContext): Promise<unknown> {
  const { parameters = {} } = tool;
  const schema = schemas.get(tool) ?? schemaOf(parameters);
  schemas.set(tool, schema);
  const checked = await check(schema, isTyped(parameters) ? parameters : undefined, args);
  if ('problem' in checked) throw new Error(`The arguments do not match the schema: ${checked.problem}`);
  return tool.execute(checked.parsed as Record<string, unknown>, context);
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
  if (describeTool(tool).parameters.type !== 'object') {
    throw new Error(`the parameters of ${tool.name} must describe an object, with type: 'object'`);
  }
}
