import { pathToFileURL } from 'node:url';
import { messageOf } from '../../../src/contract/errors.js';
import { isTyped, type Tool, type ToolContext, type ToolDefinition, toJsonSchema } from '../../../src/contract/tool.js';
import { check } from '../../../src/schema/check.js';
import type { Schema } from '../../../src/schema/keywords.js';
import { normalize } from '../../../src/schema/normalize.js';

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

export async function loadModule(file: string): Promise<Tool[]> {
  const url = pathToFileURL(file).href;
  try {
    const { default: tools } = await import(url);
    if (!Array.isArray(tools)) throw new Error('its default export must be a list of tools');
    tools.forEach(checkTool);
    return tools;
  } catch (error) {
    const line = (error as Error).stack?.split(`${url}:`)[1]?.match(/^\d+/)?.[0];
    throw new Error(
      `${file}${line ? `:${line}` : ''}: ${error instanceof SyntaxError ? 'SyntaxError: ' : ''}${messageOf(error)}`,
    );
  }
}

function checkTool(tool: Tool | undefined, index: number): void {
  if (typeof tool?.name !== 'string' || !NAME.test(tool.name)) {
    throw new Error(`tool ${index + 1} needs a name of up to 64 letters, digits, _ and -`);
  }
  if (typeof tool.description !== 'string') throw new Error(`the tool ${tool.name} needs a description`);
  if (typeof tool.execute !== 'function') throw new Error(`the tool ${tool.name} needs an execute function`);
  if (describeTool(tool).parameters.type !== 'object') {
    throw new Error(`the parameters of ${tool.name} must describe an object, with type: 'object'`);
  }
}
