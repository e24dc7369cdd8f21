import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { StoreError, SubagentError } from '../../contract/errors.js';
import { type Answer, firstLine, newAddress } from '../../store/owner.js';
import { describeTrouble } from '../../store/trouble.js';
import { messageOf } from '../../util/errors.js';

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
    // The cause of a failure may pass, so the next caller tries again.
    this.listening ??= this.listen().catch((error) => {
      this.listening = undefined;
      throw error;
    });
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
      throw new StoreError(
        `Cannot listen on ${address}: ${describeTrouble(dirname(address), error, 'choose a state folder on a local disk')}.`,
      );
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
