import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { onAbort } from '../../contract/abort.js';
import { messageOf, StoreError, SubagentError, type SubagentErrorCode } from '../../contract/errors.js';
import { onLines } from '../../contract/lines.js';
import { newAddress, reach } from '../../store/owner.js';

type Answer = { value: unknown } | { code: SubagentErrorCode | undefined; message: string };

/** The socket on which a run's owner takes commands: one line of JSON in, and one out. */
export class ControlServer {
  private listening: Promise<string> | undefined;
  private server: Server | undefined;
  private temporaryFolder: string | undefined;
  private readonly sockets = new Set<Socket>();

  constructor(
    private readonly folder: () => string,
    private readonly execute: (command: unknown) => Promise<unknown>,
  ) {}

  address(): Promise<string> {
    this.listening ??= this.listen();
    return this.listening;
  }

  async close(): Promise<void> {
    await this.listening?.catch(() => {});
    for (const socket of this.sockets) socket.destroySoon();
    if (this.server?.listening) await once(this.server.ref().close(), 'close');
    if (this.temporaryFolder) rmSync(this.temporaryFolder, { recursive: true, force: true });
  }

  private async listen(): Promise<string> {
    const { address, temporaryFolder } = newAddress(this.folder());
    this.temporaryFolder = temporaryFolder;
    this.server = createServer((socket) => void this.serve(socket));
    await once(this.server.listen({ path: address, exclusive: true }).unref(), 'listening').catch((error) => {
      throw new StoreError(`Cannot listen on ${address}: ${messageOf(error)}. Choose a state folder on a local disk.`);
    });
    if (process.platform !== 'win32') chmodSync(address, 0o600);
    return address;
  }

  private async serve(socket: Socket): Promise<void> {
    this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
    const line = await firstLine(socket);
    if (line === undefined) return;
    const send = (answer: Answer): void => void socket.end(`${JSON.stringify(answer)}\n`);
    try {
      send({ value: (await this.execute(JSON.parse(line))) ?? null });
    } catch (error) {
      send({ code: error instanceof SubagentError ? error.code : undefined, message: messageOf(error) });
    }
  }
}

/** `dead`: nobody listens there. `lost`: the owner went, or is going, without an answer. */
export async function askOwner<T>(
  owner: string | null,
  command: object,
  signal?: AbortSignal,
): Promise<{ value: T } | 'dead' | 'lost'> {
  const socket = await reach(owner);
  if (!socket) return 'dead';
  const forget = onAbort(signal, () => socket.destroy());
  socket.write(`${JSON.stringify(command)}\n`);
  const line = await firstLine(socket);
  forget();
  socket.destroy();
  if (line === undefined) return 'lost';
  const answer: Answer = JSON.parse(line);
  if ('value' in answer) return answer as { value: T };
  if (answer.code === 'DRAINING') return 'lost';
  throw answer.code ? new SubagentError(answer.code, answer.message) : new StoreError(answer.message);
}

function firstLine(socket: Socket): Promise<string | undefined> {
  return new Promise((resolve) => {
    onLines(socket, resolve);
    socket.on('error', () => {}).on('close', () => resolve(undefined));
  });
}
