import { InMemoryTransport, Server, type Tool, type Transport } from '@modelcontextprotocol/server';
import { VERSION } from '../../src/util/version.js';
import { type Delegation, NO_PDF, SERVER_NAME } from './delegation.js';

/** Agents time a call out unless it shows signs of life. */
const PROGRESS_MS = 10_000;

/** Starts an MCP server with a child's tools, and gives the agent's end of the connection to it. */
export async function serveTools({ tools, serve }: Delegation, maxResultBytes: number): Promise<Transport> {
  const server = new Server({ name: SERVER_NAME, version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({
    tools: tools.map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: parameters as Tool['inputSchema'],
      // Claude Code runs only such calls side by side, and hides a tool that is not marked to be loaded.
      annotations: { readOnlyHint: true },
      _meta: { 'anthropic/alwaysLoad': true },
    })),
  }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const beat = (progressToken: string | number): void =>
      void mcpReq
        .notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress } })
        .catch(() => {});
    const timer = progressToken === undefined ? undefined : setInterval(beat, PROGRESS_MS, progressToken);
    const {
      content,
      isError = false,
      media = [],
    } = await serve(params.name, params.arguments, {
      maxResultBytes,
      lost: mcpReq.signal,
    }).finally(() => clearInterval(timer));
    const shown = media.map(({ type, mediaType: mimeType, data }) =>
      type === 'image' ? { type, mimeType, data } : { type: 'text' as const, text: NO_PDF },
    );
    return { content: [{ type: 'text', text: content }, ...shown], isError };
  });

  const [agentsEnd, ours] = InMemoryTransport.createLinkedPair();
  await server.connect(ours);
  return agentsEnd;
}
