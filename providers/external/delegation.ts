import { once } from 'node:events';
import { networkOf } from '../../src/contract/network.js';
import { permits } from '../../src/contract/policy.js';
import type { Turn } from '../../src/contract/provider.js';
import { ASK_USER } from '../../src/contract/question.js';
import type { ToolDefinition } from '../../src/contract/tool.js';
import { WEB_FETCH, webFetchTool } from '../../src/workspace/tools/definitions.js';
import { failedCall, type Workspace } from '../../src/workspace/workspace.js';

/** The MCP server that agents find the tools under. Not `offshoot`, which the user's own settings may hold. */
export const SERVER_NAME = 'subagents';

export const NO_PDF = '[A PDF cannot be shown to you.]';

export interface Delegation {
  tools: ToolDefinition[];
  serve: Turn['serve'];
  /** Aborts once that process has gone. */
  over: AbortSignal;
}

/** The tools of ours that an agent is served: those that delegate, `ask_user` and `web_fetch`. */
export function delegationOf(
  turn: Turn,
  workspace: Workspace,
  over: AbortSignal,
  askToolName = ASK_USER,
): Delegation | undefined {
  const { descriptor, signal } = turn;
  const { policy } = descriptor.profile;
  const network = networkOf(policy, (use) => turn.report({ type: 'network', use }));
  const fetches = policy.network && permits(policy.toolFilter, WEB_FETCH);
  const tools = [
    // An agent gives structured output in a way of its own.
    ...descriptor.profile.tools
      .filter(({ endsTurn }) => !endsTurn)
      .map((tool) => (tool.name === ASK_USER ? { ...tool, name: askToolName } : tool)),
    ...(fetches ? [webFetchTool(network.hosts)] : []),
  ];
  const serve: Turn['serve'] = (name, args, options) => {
    if (!fetches || name !== WEB_FETCH) return turn.serve(name === askToolName ? ASK_USER : name, args, options);
    const { run, id } = descriptor;
    return workspace
      .fetch(Object(args), { ...network, run, id, signal: over, maxBytes: options.maxResultBytes })
      .catch(failedCall);
  };
  const serveUnlessStopped: Turn['serve'] = async (...call) => {
    const reply = await serve(...call);
    // If the reply arrived before our cancel, the agent would spend another model call on it.
    if (signal.aborted && !over.aborted) await once(over, 'abort');
    return reply;
  };
  return tools.length > 0 ? { tools, serve: serveUnlessStopped, over } : undefined;
}
