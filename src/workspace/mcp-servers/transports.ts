import {
  type FetchLike,
  type JSONRPCMessage,
  ReadBuffer,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import type { McpServerConfig } from '../../config/schema.js';
import type { Supervised } from '../../process/supervised.js';

const GRACE_MS = 500;

export interface ServerTransport extends Transport {
  /** How the server's process ended, and its last error output. Empty while it runs. */
  readonly failureCause?: string;
}

/** The SDK's own stdio transport starts its server itself, where our reaper would not know of it. */
export class SupervisedTransport implements ServerTransport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  failureCause = '';
  private running: Supervised | undefined;

  constructor(private readonly launch: () => Supervised) {}

  async start(): Promise<void> {
    const running = this.launch();
    const buffer = new ReadBuffer();
    this.running = running;
    running.stdout.on('data', (chunk: Buffer) => this.receive(buffer, chunk));
    // A request's own timer keeps us alive while an answer is due.
    running.unref();
    void running.exited.then(({ code, signal, spawnError }) => {
      const end = spawnError
        ? `Its command could not be run (${spawnError}).`
        : `It ended with ${signal ?? `status ${code}`}.`;
      this.failureCause ||= `${end} ${running.errorTail().slice(-500)}`.trim();
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.running?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    await this.running?.stop(GRACE_MS);
  }

  private receive(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch {
      this.failureCause = 'It sent a message of more than 10 MB.';
      void this.running?.stop(0);
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Servers log to their standard output too.
      }
    }
  }
}

export async function httpTransport({ type, url = '', headers }: McpServerConfig): Promise<ServerTransport> {
  const undici = await import('undici');
  const address = new URL(url);
  const connector = undici.buildConnector({});
  // A server's event stream stays open for good, and must not keep an idle program alive.
  const connect: typeof connector = (target, done) =>
    connector(target, (...result) => {
      const [, socket] = result;
      if (socket) socket.unref().ref = () => socket;
      done(...result);
    });
  const dispatcher = new undici.Agent({ connect, bodyTimeout: 0, headersTimeout: 0 });
  const fetch = ((input, init) => undici.fetch(input, { ...(init as object), dispatcher })) as FetchLike;
  const options = { fetch, requestInit: { headers } };
  const transport =
    type === 'sse' ? new SSEClientTransport(address, options) : new StreamableHTTPClientTransport(address, options);
  const close = transport.close.bind(transport);
  return Object.assign(transport, { close: () => close().then(() => dispatcher.destroy()) });
}
