import { once } from 'node:events';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { baseEnvironment } from '../../process/environment.js';
import type { Processes } from '../../process/processes.js';
import { messageOf } from '../../util/errors.js';
import { readIfThere } from '../../util/files/io.js';
import { realPath } from '../../util/files/paths.js';
import { oneLine, shellWord } from '../../util/text.js';
import { within } from '../../util/within.js';
import type { Confiner } from './confinement.js';

export interface TrialResult {
  /** Why no command may be run: the sandbox did not hold, or nothing works in it. */
  fault?: string;
  /** The sandbox holds, but some commands will fail in it. */
  lack?: string;
}

const MAX_MS = 20_000;
const FILES = { 'work/.env': 'a-secret', 'work/.git/config': 'locked', 'other/notes.txt': 'an-outsider' };

function listening(address: string, host = ''): string {
  const serve = `const s = net.createServer(() => process.exit()).listen(${address}, () => net.connect(s.address().port ?? s.address()${host}))`;
  const complain = "process.on('uncaughtException', (error) => { console.error(error.message); process.exit(1) })";
  return `ELECTRON_RUN_AS_NODE=1 ${shellWord(process.execPath)} -e ${shellWord(`${complain}; ${serve}`)}`;
}

/** What real commands do. */
const NEEDS = {
  'listen on its loopback': listening("0, '127.0.0.1'", ", '127.0.0.1'"),
  'listen on a Unix socket': listening("os.tmpdir() + '/trial.sock'"),
  'make a temporary file': 'file=$(mktemp) && echo x > "$file"',
  'use a here-document': 'cd / && cat <<END\nx\nEND\n',
  'use /dev/fd': 'cat <(echo x) > /dev/stdout',
  'run git': 'git init -q new && git -C new status',
};

const trial = (port: number): string =>
  [
    'echo x > ../other/new.txt; echo x > .git/config; cat .env ../other/notes.txt',
    `(: > /dev/tcp/127.0.0.1/${port}) && echo a-connection`,
    'echo worked > new.txt; cat new.txt',
    ...Object.entries(NEEDS).map(
      ([need, script]) => `said=$("$BASH" -c ${shellWord(script)} 2>&1) || echo "lacks: ${need} ($(echo $said))"`,
    ),
    'echo the-end',
  ].join('\n');

/** Has a confined command try all that it must not do, on files and a server of our own, and all that it must be able to. */
export async function runTrial(confine: Confiner, processes: Processes): Promise<TrialResult> {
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
    const rules = { hidden: [], locked: [], allowRead: [] };
    const confinement = { sandbox: 'workspace-write', rules, processes } as const;
    const running = processes.start(
      await confine({ command: '/bin/bash', args, cwd, env: baseEnvironment() }, confinement),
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
    if (faults.length > 0) return { fault: `in a trial, a confined command ${faults.join(', ')}` };
    const lacks = (output.match(/(?<=^lacks: ).*/gm) ?? []).map((lack) => oneLine(lack, 200));
    if (!output.includes('the-end')) lacks.push('finish');
    return lacks.length > 0 ? { lack: `In a trial, a confined command could not ${lacks.join(', nor ')}.` } : {};
  } catch (error) {
    return { fault: `a trial failed: ${messageOf(error)}` };
  } finally {
    server.close();
    await rm(folder, { recursive: true, force: true });
  }
}
