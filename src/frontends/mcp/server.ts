import {
  type CallToolRequest,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  type Implementation,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Served } from '../../contract/client.js';
import { deferred } from '../../util/deferred.js';
import { messageOf } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';
import { VERSION } from '../../util/version.js';
import { type AttachedClient, attachClient, type McpOptions } from './attach.js';
import { folderOf } from './folder.js';
import { CHECK_SETUP, callTool, setupTool, toMcpTool } from './tools.js';

const INSTRUCTIONS =
  'Offshoot runs subagents, many at once, each isolated and on a budget. Use fan_out for work that splits into ' +
  'independent tasks. A subagent sees nothing of this conversation, so its prompt must stand alone.';

const ROOTS_TIMEOUT_MS = 10_000;
/** A fan-out of a thousand long prompts is one message. */
const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

/** Serves one client on standard input and output, in whichever revision of the protocol it opens with. */
export function serveMcp(options: McpOptions): Served {
  const connection = new Connection(options);
  const gone = deferred();
  const transport = new (class extends StdioServerTransport {
    override close(): Promise<void> {
      connection.isGone = true;
      gone.resolve();
      return super.close();
    }
  })(undefined, undefined, { maxBufferSize: MAX_MESSAGE_BYTES });
  serveStdio(({ era }) => connection.server(era), { transport, onerror: (error) => options.warn(error.message) });
  return { gone: gone.promise, suspend: () => connection.suspend() };
}

class Connection {
  isGone = false;
  /** Final once the client's roots are known. */
  private folder: string | undefined;
  private readonly clients = new Map<string, Promise<AttachedClient>>();

  constructor(private readonly options: McpOptions) {
    this.folder = options.folder;
  }

  server(era: 'legacy' | 'modern'): Server {
    const server = new Server(
      { name: 'offshoot', version: VERSION },
      { capabilities: { tools: { listChanged: true } }, instructions: INSTRUCTIONS },
    );
    server.setRequestHandler('tools/list', async (_request, context) => {
      if (era === 'legacy') await this.askForRoots(server);
      return this.attached(server, context).then(
        ({ client }) => ({ tools: client.tools().map(toMcpTool) }),
        (error) => ({ tools: [setupTool(messageOf(error))] }),
      );
    });
    server.setRequestHandler('tools/call', async (request, context) => {
      if (era === 'legacy') await this.askForRoots(server);
      return this.takeRoots(server, context) ?? this.call(server, request, context);
    });
    return server;
  }

  async suspend(): Promise<void> {
    this.isGone = true;
    await Promise.all([...this.clients.values()].map(suspendClient));
  }

  private async call(server: Server, { params }: CallToolRequest, context: ServerContext): Promise<CallToolResult> {
    try {
      const { client, patienceMs, hidesTimeouts, warnings } = await this.attached(server, context);
      if (params.name === CHECK_SETUP) {
        announceChange(server);
        return { content: [{ type: 'text', text: 'Offshoot is ready, and now lists its tools.' }] };
      }
      if (!client.tools().some(({ name }) => name === params.name))
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool named ${oneLine(params.name, 80)}.`);
      const call = { name: params.name, args: params.arguments, patienceMs, request: context.mcpReq };
      const result = await callTool(client, { ...call, hidesTimeouts, isGone: () => this.isGone });
      if (warnings.length > 0 && !context.mcpReq.signal.aborted)
        result.content.push({ type: 'text', text: `[Tell the user: ${warnings.splice(0).join(' ')}]` });
      return result;
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      return { content: [{ type: 'text', text: messageOf(error) }], isError: true };
    }
  }

  private async askForRoots(server: Server): Promise<void> {
    if (this.folder) return;
    const asked = server.getClientCapabilities()?.roots && server.listRoots(undefined, { timeout: ROOTS_TIMEOUT_MS });
    const answer = await asked?.catch((error) =>
      this.options.warn(`The client gave no roots (${messageOf(error)}), so the work is done in ${process.cwd()}.`),
    );
    this.folder ??= folderOf(answer?.roots ?? []);
  }

  /** From the 2026 revision on, a server can ask only by answering a call with its question. */
  private takeRoots(server: Server, { mcpReq }: ServerContext): InputRequiredResult | undefined {
    if (this.folder) return undefined;
    const envelope: Envelope = mcpReq.envelope ?? {};
    if (envelope[CLIENT_CAPABILITIES_META_KEY]?.roots && !mcpReq.inputResponses)
      return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
    const answer = inputResponse(mcpReq.inputResponses, 'roots');
    this.folder = folderOf(answer.kind === 'roots' ? answer.roots : []);

    // Until now, the tools were listed as they are in our own folder.
    const provisional = this.clients.get(process.cwd());
    if (!provisional || this.folder === process.cwd()) return undefined;
    void suspendClient(provisional);
    announceChange(server);
    return undefined;
  }

  private attached(server: Server, { mcpReq }: ServerContext): Promise<AttachedClient> {
    const folder = this.folder ?? process.cwd();
    const known = this.clients.get(folder);
    if (known) return known;
    const envelope: Envelope = mcpReq.envelope ?? {};
    const attached = attachClient(
      folder,
      (envelope[CLIENT_INFO_META_KEY] ?? server.getClientVersion())?.name,
      this.options,
    );
    this.clients.set(folder, attached);
    attached.then(
      ({ runtime }) => {
        runtime.on('subagent/provider-added', () => announceChange(server));
        runtime.on('subagent/provider-removed', () => announceChange(server));
      },
      (error) => {
        this.options.warn(messageOf(error));
        // The user may mend the config, and ask again.
        this.clients.delete(folder);
      },
    );
    return attached;
  }
}

interface Envelope {
  [CLIENT_CAPABILITIES_META_KEY]?: ClientCapabilities;
  [CLIENT_INFO_META_KEY]?: Implementation;
}

const announceChange = (server: Server): void => void server.sendToolListChanged().catch(() => {});

const suspendClient = (attached: Promise<AttachedClient>): Promise<void> =>
  attached.then(
    ({ runtime }) => runtime.suspend(),
    () => {},
  );
