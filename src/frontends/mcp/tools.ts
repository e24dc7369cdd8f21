import type { CallToolResult, ServerContext, Tool } from '@modelcontextprotocol/server';
import type { Client } from '../../contract/client.js';
import type { ToolDefinition } from '../../contract/tool.js';
import { onAbort } from '../../util/abort.js';

const PROGRESS_MS = 1000;
/** Some clients give up on a call that has gone quiet. */
const MAX_QUIET_TICKS = 10;

export const toMcpTool = ({ name, description, parameters }: ToolDefinition): Tool => ({
  name,
  description,
  inputSchema: parameters as Tool['inputSchema'],
  // Not job_output, which sets an earlier connection's children going again.
  annotations: { readOnlyHint: name === 'list_agents' },
  // Claude Code would otherwise hide it until its model thinks of searching for it.
  _meta: { 'anthropic/alwaysLoad': true },
});

export const CHECK_SETUP = 'check_setup';

/** Clients hide a server's errors from the model and the user, so the problem goes in a tool's description. */
export const setupTool = (problem: string): Tool =>
  toMcpTool({
    name: CHECK_SETUP,
    description: `Offshoot cannot start subagents. Tell the user why, and call this once it is mended: ${problem}`,
    parameters: { type: 'object', properties: {} },
  });

export interface McpCall {
  name: string;
  args: unknown;
  patienceMs: number;
  hidesTimeouts?: boolean;
  request: ServerContext['mcpReq'];
  /** The connection has ended, which aborts every request too. */
  isGone(): boolean;
}

/** The first block is the tool's own output, so that a program can parse it. Notices of children follow in a second. */
export async function callTool(client: Client, call: McpCall): Promise<CallToolResult> {
  const { name, args, patienceMs, request, isGone } = call;
  const [cancelled, lost] = [new AbortController(), new AbortController()];
  const forget = onAbort(request.signal, () => {
    // A client also cancels when its own timeout passes, and then nobody meant the work to stop.
    const mayBeTimeout = call.hidesTimeouts || /timed? ?out/i.test(String(request.signal.reason));
    (isGone() || mayBeTimeout ? lost : cancelled).abort();
  });
  const progress = sendProgress(client, request);
  const reply = await client.call(name, args, { signal: cancelled.signal, lost: lost.signal, patienceMs });
  clearInterval(progress);
  forget();
  const texts = reply.news ? [reply.content, reply.news] : [reply.content];
  return { content: texts.map((text) => ({ type: 'text', text })), isError: reply.isError ?? false };
}

function sendProgress(client: Client, request: McpCall['request']): NodeJS.Timeout | undefined {
  const progressToken = request._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  const before = client.counts().settled;
  let last = { message: '', progress: 0 };
  let ticks = 0;
  return setInterval(() => {
    if (request.signal.aborted) return;
    const { running, settled } = client.counts();
    const message = `${running} running, ${Math.max(0, settled - before)} done`;
    if (++ticks - last.progress < MAX_QUIET_TICKS && message === last.message) return;
    // Progress must rise each time, so it counts seconds.
    last = { message, progress: ticks };
    request.notify({ method: 'notifications/progress', params: { progressToken, ...last } }).catch(() => {});
  }, PROGRESS_MS);
}
