import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { StoreError, SubagentError, type SubagentErrorCode } from '../contract/errors.js';
import { onAbort } from '../util/abort.js';
import { onLines } from '../util/lines.js';

export type Answer = { value: unknown } | { code: SubagentErrorCode | undefined; message: string };

/** The shortest limit on a socket's path, which is that of macOS. */
const MAX_SOCKET_PATH = 103;
const TEMPORARY_PREFIX = 'offshoot-';

/** A new address that only this user can reach. A run's owner listens on it for as long as it lives. */
export function newAddress(folder: string): { address: string; temporaryFolder?: string } {
  const name = randomBytes(6).toString('hex');
  if (process.platform === 'win32') return { address: `\\\\.\\pipe\\offshoot-${name}` };
  const address = join(folder, 'owners', name);
  if (Buffer.byteLength(address) <= MAX_SOCKET_PATH) {
    mkdirSync(join(folder, 'owners'), { recursive: true, mode: 0o700 });
    return { address };
  }
  const temporaryFolder = mkdtempSync(join(tmpdir(), TEMPORARY_PREFIX));
  return { address: join(temporaryFolder, name), temporaryFolder };
}

/** Gives nothing if the owner is dead. Any other trouble is thrown, since it is no proof of death. */
function reach(owner: string | null): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    if (owner === null) return resolve(undefined);
    const socket = connect({ path: owner }, () => resolve(socket));
    socket.on('error', (error: NodeJS.ErrnoException) =>
      ['ENOENT', 'ECONNREFUSED', 'ECONNRESET'].includes(error.code ?? '') ? resolve(undefined) : reject(error),
    );
  });
}

/** It asks the socket, since a process id may have been reused. */
export function isAlive(owner: string | null): Promise<boolean> {
  return reach(owner).then(
    (socket) => socket?.destroy() !== undefined,
    () => true,
  );
}

/** Removes the sockets that dead owners made before this time: those in the state folder, and those of `owners`. */
export async function removeDeadSockets(folder: string, before: number, owners: string[]): Promise<void> {
  const home = join(folder, 'owners');
  const temporary = owners.filter((owner) => basename(dirname(owner)).startsWith(TEMPORARY_PREFIX));
  for (const socket of [...(existsSync(home) ? readdirSync(home) : []).map((name) => join(home, name)), ...temporary]) {
    const file = lstatSync(socket, { throwIfNoEntry: false });
    if (!file?.isSocket() || file.mtimeMs >= before || (await isAlive(socket))) continue;
    rmSync(socket, { force: true });
    if (temporary.includes(socket) && readdirSync(dirname(socket)).length === 0) rmdirSync(dirname(socket));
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

/** Gives nothing if the connection ends before a whole line has come. */
export function firstLine(socket: Socket): Promise<string | undefined> {
  return new Promise((resolve) => {
    onLines(socket, resolve);
    socket.on('error', () => {}).on('close', () => resolve(undefined));
  });
}
