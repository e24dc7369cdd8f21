import type { JsonSchema } from '../../contract/message.js';
import type { ToolDefinition } from '../../contract/tool.js';
import { outline, sendableSchema, withProperties } from '../tool-schema.js';
import type { Adjustment, Adjustments } from './adjustments.js';

const BY_INDEX = /(?:tools|function_declarations)[.[](\d+)\]?\.(?:\w+\.)?(?:input_schema|parameters)/g;
const BY_NAME = /for (?:function|tool) \W+([\w-]+)/g;

/** A tool as it is offered. What its schema no longer says, its description does. */
export function offeredTool(tool: ToolDefinition, adjustments: Adjustments): ToolDefinition {
  const offer = (parameters: JsonSchema, note: unknown): ToolDefinition => ({
    ...tool,
    parameters,
    description: note ? `${tool.description}\n\n${note}`.trimStart() : tool.description,
  });
  const sendable = sendableSchema(tool.parameters);
  const isOpen = adjustments.has(`open tool ${tool.name}`);
  if (!sendable || isOpen || adjustments.has(`outline tool ${tool.name}`)) {
    const simpler = isOpen ? withProperties({}) : outline(sendable ?? withProperties(tool.parameters));
    return offer(simpler, `The arguments must match this JSON Schema: ${JSON.stringify(tool.parameters)}`);
  }
  // Flattening puts the root's conditions in its description, which not every server shows to the model.
  const { description, ...rest } = sendable;
  return description === tool.parameters.description ? offer(sendable, undefined) : offer(rest, description);
}

/** A tool that the complaint names is cut to its outline and, if named again, takes any object. */
export function toolAdjustments(
  tools: readonly ToolDefinition[],
  adjustments: Adjustments,
  complaint: string,
): Adjustment[] {
  const found = (pattern: RegExp): (string | undefined)[] => [...complaint.matchAll(pattern)].map(([, key]) => key);
  const [indexes, names] = [found(BY_INDEX), found(BY_NAME)];
  const named = tools.filter(({ name }, index) => (names.length ? names.includes(name) : indexes.includes(`${index}`)));
  const isWhole = ({ name }: ToolDefinition): boolean => !adjustments.has(`outline tool ${name}`);
  if (named.length > 0) return named.map((tool) => `${isWhole(tool) ? 'outline' : 'open'} tool ${tool.name}` as const);

  // Local servers name no tool, but often the keyword.
  const whole = tools.filter(isWhole);
  const keyword = /pattern/i.test(complaint) ? '"pattern":' : /\bref\b/.test(complaint) && '"$ref":';
  const suspects = whole.filter(({ parameters }) => keyword && JSON.stringify(parameters).includes(keyword));
  return (suspects.length > 0 ? suspects : whole).map(({ name }) => `outline tool ${name}` as const);
}
