import { execFileSync, execSync, spawn } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { threadId } from 'node:worker_threads';

const MB = 2 ** 20;
/** Should a guard fail, a hoarder stops here instead of taking the machine with it. */
const MOST_MB = 2000;

let calls = 0;

function spin() {
  for (;;);
}

function fill(add) {
  for (let count = 0; ; count++) add(count);
}

const FAULTS = {
  spin({ path }) {
    if (path) appendFileSync(path, '.');
    spin();
  },
  regex: () => /^(a+)+$/.test(`${'a'.repeat(60)}!`),
  hang: () => new Promise(() => {}),
  execSync: () => execFileSync('sleep', ['600']),
  fifoSync: ({ path }) => readFileSync(path, 'utf8'),
  fifo: ({ path, times = 1 }) => Promise.all(Array.from({ length: times }, () => readFile(path, 'utf8'))),
  exit: () => process.exit(3),
  signal: () => process.kill(process.pid, 'SIGKILL'),
  abortHost: () => execSync(`kill -ABRT ${process.pid}`) && spin(),
  killHost: () => execSync(`kill -KILL ${process.pid}`) && spin(),
  objects() {
    let list;
    fill((count) => {
      list = { count, list };
    });
  },
  array() {
    const all = [];
    fill((count) => all.push(count + 0.5));
  },
  map() {
    const all = new Map();
    fill((count) => all.set(count, { count }));
  },
  parse: () => JSON.parse(`[${'{},'.repeat(20_000_000)}{}]`).length,
  split: () => 'ab,'.repeat(60_000_000).split(',').length,
  buffersSync({ path }) {
    const all = [];
    while (all.length * 8 < MOST_MB) {
      all.push(Buffer.alloc(8 * MB, 1));
      if (path) appendFileSync(path, '.');
    }
    spin();
  },
  async buffers({ path }) {
    const all = [];
    while (all.length * 8 < MOST_MB) {
      all.push(Buffer.alloc(8 * MB, 1));
      if (path) appendFileSync(path, '.');
      await sleep(5);
    }
  },
  /** Keeps memory, within its limit, until a file is there. */
  async keep({ mb, path, until }) {
    const all = Array.from({ length: mb / 8 }, () => Buffer.alloc(8 * MB, 1));
    appendFileSync(path, '.');
    await untilExists(until);
    return all.length * 8;
  },
  /** Shows no life, and touches a little memory all the while. */
  busy({ until }) {
    while (!existsSync(until)) Buffer.alloc(MB, 1);
    return 'done';
  },
  blocked: ({ until }) => String(execSync(`until [ -e ${until} ]; do sleep 0.05; done; printf done`)),
  async garbage() {
    for (let round = 0; round < 60; round++) await sleep(1, Buffer.alloc(8 * MB, 1).length);
    // Nothing is allocated after this, so only a forced collection can show that it is garbage.
    return Array.from({ length: 8 }, () => Buffer.alloc(8 * MB, 1).length);
  },
  lateThrow: ({ unref }) =>
    void setTimeout(() => {
      throw new Error('late');
    }, 100)[unref ? 'unref' : 'ref'](),
  timer: () => void setInterval(() => {}, 1000),
  lateReject: () => void sleep(100).then(() => Promise.reject(new Error('late'))),
  throw() {
    throw new Error('it broke');
  },
  print() {
    console.log('to standard output');
    console.error('to standard error');
    return 'printed';
  },
  huge: () => 'x'.repeat(100 * MB),
  cycle() {
    const value = {};
    value.value = value;
    return value;
  },
  bigint: () => ({ count: 1n }),
  nul: () => 'before\0after',
  surrogate: () => 'half \ud83d a pair',
  daemon({ path }) {
    const { pid } = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
    appendFileSync(path, `${pid}\n${process.pid}\n`);
    return new Promise(() => {});
  },
};

const parameters = { type: 'object', properties: {} };

async function untilExists(path, signal) {
  while (!existsSync(path)) await sleep(10, undefined, { signal });
}

function misbehave(args, { cwd }) {
  if (args.make) appendFileSync(join(cwd, args.make), '.');
  return FAULTS[args.kind](args);
}

export default [
  { name: 'fault', description: 'Misbehaves.', parameters, readOnly: true, execute: misbehave },
  { name: 'unsafe_fault', description: 'Misbehaves, once.', parameters, execute: misbehave },
  {
    name: 'whoami',
    description: 'Says where it runs.',
    parameters,
    readOnly: true,
    execute: (_, { cwd, childId, context }) => ({
      cwd,
      childId,
      context,
      pid: process.pid,
      threadId,
      calls: ++calls,
      env: process.env,
    }),
  },
  {
    name: 'meet',
    description: 'Makes one file, and waits for another.',
    parameters,
    readOnly: true,
    async execute({ make, until }, { cwd, signal }) {
      if (make) appendFileSync(join(cwd, make), '.');
      if (until) await untilExists(join(cwd, until), signal);
      return 'met';
    },
  },
  {
    name: 'effect',
    description: 'Adds a line to effects.log, and may then wait for a file.',
    parameters,
    async execute({ line, until, lingerMs }, { cwd, signal }) {
      appendFileSync(join(cwd, 'effects.log'), `${line}\n`);
      if (lingerMs) await sleep(lingerMs);
      if (until) await untilExists(join(cwd, until), signal);
      return 'done';
    },
  },
];
