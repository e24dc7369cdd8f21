import { type JSONRPCRequest, JSONRPCServer } from 'json-rpc-2.0';
import { type Delegation, SERVER_NAME } from './delegation.js';

export type McpServer = (message: object) => Promise<object | null>;

/** The revisions whose tool calls are as we serve them, newest first. */
const REVISIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
/** Agents time a call out unless it shows signs of life. */
const PROGRESS_MS = 10_000;

interface CallParams {
  name: string;
  arguments?: unknown;
  _meta?: { progressToken?: string | number };
}

/** The small part of MCP that an agent needs to call a child's tools. It runs in the supervisor, so it loads no SDK. */
export function mcpServerFor(
  { tools, serve }: Delegation,
  maxResultBytes: number,
  notify?: (message: object) => void,
): McpServer {
  const server = new JSONRPCServer<JSONRPCRequest['id']>({ errorListener() {} });
  const calls = new Map<unknown, AbortController>();
  const listed = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    inputSchema: parameters,
    // Claude Code runs only such calls side by side, and hides a tool that is not marked to be loaded.
    annotations: { readOnlyHint: true },
    _meta: { 'anthropic/alwaysLoad': true },
  }));

  server.addMethod('initialize', ({ protocolVersion }) => ({
    protocolVersion: REVISIONS.find((revision) => revision === protocolVersion) ?? REVISIONS[0],
    capabilities: { tools: {} },
    serverInfo: { name: SERVER_NAME, version: '1' },
  }));
  server.addMethod('ping', () => ({}));
  server.addMethod('tools/list', () => ({ tools: listed }));
  server.addMethod('notifications/cancelled', ({ requestId }) => calls.get(requestId)?.abort());
  server.addMethod('tools/call', async ({ name, arguments: args, _meta: { progressToken } = {} }: CallParams, id) => {
    const lost = new AbortController();
    calls.set(id, lost);
    let progress = 0;
    const beat = (): void =>
      notify?.({ jsonrpc: '2.0', method: 'notifications/progress', params: { progressToken, progress: ++progress } });
    const timer = progressToken === undefined ? undefined : setInterval(beat, PROGRESS_MS);
    const { content, isError = false } = await serve(name, args, { maxResultBytes, lost: lost.signal });
    clearInterval(timer);
    calls.delete(id);
    return { content: [{ type: 'text', text: content }], isError };
  });

  return async (message) => server.receive(message as JSONRPCRequest, (message as JSONRPCRequest).id);
}
