import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The shortest limit on a socket's path, which is that of macOS. */
const MAX_SOCKET_PATH = 103;

/** A new address that only this user can reach. A run's owner listens on it for as long as it lives. */
export function newAddress(folder: string): { address: string; temporaryFolder?: string } {
  const name = randomBytes(6).toString('hex');
  if (process.platform === 'win32') return { address: `\\\\.\\pipe\\offshoot-${name}` };
  const address = join(folder, 'owners', name);
  if (Buffer.byteLength(address) <= MAX_SOCKET_PATH) {
    mkdirSync(join(folder, 'owners'), { recursive: true, mode: 0o700 });
    return { address };
  }
  const temporaryFolder = mkdtempSync(join(tmpdir(), 'offshoot-'));
  return { address: join(temporaryFolder, name), temporaryFolder };
}

/** Gives nothing if the owner is dead. Any other trouble is thrown, since it is no proof of death. */
export function reach(owner: string | null): Promise<Socket | undefined> {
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
