import { once } from 'node:events';
import type { Turn } from '../../src/contract/provider.js';
import type { ToolDefinition } from '../../src/contract/tool.js';

/** The MCP server that agents find the tools under. Not `offshoot`, which the user's own settings may hold. */
export const SERVER_NAME = 'subagents';

export interface Delegation {
  tools: ToolDefinition[];
  serve: Turn['serve'];
  /** Aborts once that process has gone. */
  over: AbortSignal;
}

export function delegationOf({ descriptor, serve, signal }: Turn, over: AbortSignal): Delegation | undefined {
  // An agent gives structured output in a way of its own.
  const tools = descriptor.profile.tools.filter(({ endsTurn }) => !endsTurn);
  const serveUnlessStopped: Turn['serve'] = async (...call) => {
    const reply = await serve(...call);
    // If the reply arrived before our cancel, the agent would spend another model call on it.
    if (signal.aborted && !over.aborted) await once(over, 'abort');
    return reply;
  };
  return tools.length > 0 ? { tools, serve: serveUnlessStopped, over } : undefined;
}
