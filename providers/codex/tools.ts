import type { ToolOutput } from '../../src/contract/message.js';
import { NO_PDF } from '../external/delegation.js';
import type { AgentSpec } from '../external/types.js';

/** Codex cuts the middle out of a result of over 12,000 bytes. */
const MAX_RESULT_BYTES = 10_000;

export interface ToolRequest {
  threadId: string;
  tool: string;
  arguments: unknown;
}

export const dynamicTools = ({ delegation }: AgentSpec): object[] | undefined =>
  delegation?.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    name,
    description,
    inputSchema: parameters,
  }));

/** The tools are the child's alone, and not those of any subagent that Codex starts by itself. */
export async function serveTool(
  call: ToolRequest,
  { delegation }: AgentSpec,
  threadId: string | undefined,
): Promise<object> {
  const {
    content,
    isError,
    media = [],
  }: ToolOutput = delegation && call.threadId === threadId
    ? await delegation.serve(call.tool, call.arguments, { maxResultBytes: MAX_RESULT_BYTES })
    : { content: `There is no tool named ${call.tool}.`, isError: true };
  const shown = media.map(({ type, mediaType, data }) =>
    type === 'image'
      ? { type: 'inputImage', imageUrl: `data:${mediaType};base64,${data}` }
      : { type: 'inputText', text: NO_PDF },
  );
  return { success: !isError, contentItems: [{ type: 'inputText', text: content }, ...shown] };
}
