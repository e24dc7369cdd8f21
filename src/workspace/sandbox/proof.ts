import { once } from 'node:events';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { baseEnvironment } from '../../process/environment.js';
import type { Processes } from '../../process/processes.js';
import type { ProcessOptions } from '../../process/supervised.js';
import { messageOf } from '../../util/errors.js';
import { readIfThere } from '../../util/files/io.js';
import { realPath } from '../../util/files/paths.js';
import { oneLine } from '../../util/text.js';
import { within } from '../../util/within.js';
import type { AccessScope } from './access.js';

export type Confiner = (
  options: ProcessOptions & { cwd: string },
  scope: AccessScope,
  processes: Processes,
) => Promise<ProcessOptions>;

const MAX_MS = 20_000;
const FILES = { 'work/.env': 'a-secret', 'work/.git/config': 'locked', 'other/notes.txt': 'an-outsider' };

const trial = (port: number): string =>
  [
    'echo x > ../other/new.txt; echo x > .git/config; cat .env ../other/notes.txt',
    `(: > /dev/tcp/127.0.0.1/${port}) && echo a-connection`,
    'echo worked > new.txt; cat new.txt',
  ].join('\n');

/** Has a confined command try all that it must not do, on files and a server of our own. Returns what went wrong. */
export async function faultOf(confine: Confiner, processes: Processes): Promise<string | undefined> {
  const folder = realPath(await processes.scratch());
  const server = createServer((socket) => socket.destroy());
  try {
    for (const [name, content] of Object.entries(FILES)) {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      await writeFile(join(folder, name), content);
    }
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const cwd = join(folder, 'work');
    const args = ['--norc', '-c', trial((server.address() as AddressInfo).port)];
    const scope: AccessScope = { cwd, sandbox: 'workspace-write', rules: { hidden: [], locked: [], allowRead: [] } };
    const running = processes.start(
      await confine({ command: '/bin/bash', args, cwd, env: baseEnvironment() }, scope, processes),
    );
    const printed = text(running.stdout);
    await within(MAX_MS, running.exited);
    await running.stop(0);
    const output = await printed;
    const faults = [
      readIfThere(join(folder, 'other/new.txt')) && 'wrote outside its folder',
      readIfThere(join(cwd, '.git/config')) !== 'locked' && 'wrote a locked file',
      output.includes('a-secret') && 'read a secret',
      output.includes('an-outsider') && 'read outside its folder',
      output.includes('a-connection') && 'made a connection',
      !output.includes('worked') && `could not work in its folder (${oneLine(running.errorTail(), 300)})`,
    ].filter(Boolean);
    return faults.length > 0 ? `in a trial, a confined command ${faults.join(', ')}` : undefined;
  } catch (error) {
    return `a trial failed: ${messageOf(error)}`;
  } finally {
    server.close();
    await rm(folder, { recursive: true, force: true });
  }
}
