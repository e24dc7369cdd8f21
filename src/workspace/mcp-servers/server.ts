import { type CallToolResult, Client, ProtocolError, SdkHttpError, type Tool } from '@modelcontextprotocol/client';
import { MAX_TIMER_MS, unlessAborted } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import { within } from '../../util/within.js';
import type { ServerTransport } from './transports.js';

const START_TIMEOUT = 60_000;

interface Connection {
  client: Client;
  transport: ServerTransport;
}

/** One connection for all children, made again by the next call after it is lost. */
export class McpServer {
  private connection: Promise<Connection> | undefined;
  private readonly transports = new Set<ServerTransport>();
  private closed = false;

  constructor(private readonly open: () => ServerTransport | Promise<ServerTransport>) {}

  async tools(): Promise<Tool[]> {
    const { client } = await this.connect();
    // The SDK would say so on our standard output.
    if (!client.getServerCapabilities()?.tools) return [];
    return (await client.listTools(undefined, { timeout: START_TIMEOUT })).tools;
  }

  async call(name: string, args: Record<string, unknown>, signal: AbortSignal, again = true): Promise<CallToolResult> {
    const connection = this.connect();
    const connected = await unlessAborted(connection, signal);
    if (!connected) throw signal.reason;
    const { client, transport } = connected;
    try {
      // The child's budget is the only limit on a call.
      return await client.callTool({ name, arguments: args }, { signal, timeout: MAX_TIMER_MS });
    } catch (error) {
      if (signal.aborted || error instanceof ProtocolError) throw error;
      // A server that has restarted knows our session no more, and so has not run the call.
      const isForgotten = error instanceof SdkHttpError && (error.status === 404 || error.status === 400);
      if (isForgotten && this.connection === connection) this.connection = undefined;
      if (isForgotten && again) return this.call(name, args, signal, false);
      throw new Error(`${transport.failureCause || describe(error)} The call may or may not have taken effect.`);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.transports].map((transport) => transport.close()));
  }

  private connect(): Promise<Connection> {
    if (this.connection) return this.connection;
    const forget = (): void => {
      if (this.connection === connection) this.connection = undefined;
    };
    const connection = this.handshake(forget);
    this.connection = connection;
    connection.catch(forget);
    return connection;
  }

  private async handshake(onLost: () => void): Promise<Connection> {
    const transport = await this.open();
    if (this.closed) throw new Error('Offshoot is closing.');
    const client = new Client({ name: 'offshoot', version: '1' });
    const release = (): void => {
      onLost();
      if (this.transports.delete(transport)) void transport.close();
    };
    this.transports.add(transport);
    client.onclose = release;
    // Over HTTP, a server that dies leaves its calls unanswered with no other sign.
    client.onerror = (error) => /SSE (stream disconnected|error)/.test(error.message) && release();

    try {
      // The SDK's own limit begins only once an event stream is open.
      const connected = client.connect(transport);
      if (!(await within(START_TIMEOUT, connected))) throw new Error('It gave no answer in 60s.');
      await connected;
      return { client, transport };
    } catch (error) {
      const cause = transport.failureCause || describe(error);
      await transport.close();
      throw new Error(cause);
    }
  }
}

function describe(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : '';
  return `${messageOf(error).slice(0, 500)}${cause}.`;
}
