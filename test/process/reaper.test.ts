import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Processes } from '../../src/process/processes.js';
import { childrenOf, commandOf, firstLine, isAlive } from '../support/processes.js';

const SUPERVISOR = `${import.meta.dirname}/fixtures/supervisor.mjs`;
const ESCAPE = ['sh', `${import.meta.dirname}/fixtures/escape.sh`];
const eventually = <T>(look: () => T) => expect.poll(look, { timeout: 60_000 });
const reapersOf = (pid: number) => childrenOf(pid).filter((child) => commandOf(child).includes('offshoot-reaper'));

async function supervise(command: string[], env = {}) {
  const supervisor = spawn(process.execPath, [SUPERVISOR, ...command], {
    detached: true,
    env: { PATH: process.env.PATH, ...env },
  });
  onTestFinished(() => void supervisor.kill('SIGKILL'));
  const exit = once(supervisor, 'exit');
  const pids = (await firstLine(supervisor.stdout)).split(' ').map(Number);
  expect(pids).toHaveLength(5);
  return { pid: supervisor.pid as number, pids, exit };
}

test("the supervisor's SIGKILL ends all that it started, the reaper too, and nothing of another's", async () => {
  const [doomed, other] = await Promise.all([supervise(ESCAPE), supervise(ESCAPE)]);
  const started = [...doomed.pids, ...reapersOf(doomed.pid)];
  expect(started.filter(isAlive)).toHaveLength(6);
  process.kill(doomed.pid, 'SIGKILL');
  await eventually(() => started.filter(isAlive)).toEqual([]);
  expect(other.pids.filter(isAlive)).toHaveLength(5);
});

test("the supervisor's SIGKILL removes its scratch folders, and nobody else's", async () => {
  const other = new Processes();
  const kept = await other.scratch();
  onTestFinished(() => other.close());
  const script = `import { Processes } from '#built/src/process/processes';
    console.log(await new Processes().scratch());
    process.stdin.resume();`;
  const supervisor = spawn(process.execPath, ['--input-type=module', '-e', script]);
  const folder = await firstLine(supervisor.stdout);
  expect(existsSync(folder)).toBe(true);
  supervisor.kill('SIGKILL');
  await eventually(() => [folder, kept].filter(existsSync)).toEqual([kept]);
});

test("a signal to the supervisor's whole group does not reach the reaper", async () => {
  const { pid, pids } = await supervise(ESCAPE);
  process.kill(-pid, 'SIGKILL');
  await eventually(() => pids.filter(isAlive)).toEqual([]);
});

test("a nested Offshoot's processes are ours too", async () => {
  const { pid, pids } = await supervise([process.execPath, SUPERVISOR, ...ESCAPE]);
  process.kill(pid, 'SIGKILL');
  await eventually(() => pids.filter(isAlive)).toEqual([]);
});

test('a reaper that is killed is replaced', async () => {
  const { pid, pids } = await supervise(ESCAPE);
  const [first] = reapersOf(pid);
  process.kill(first as number, 'SIGKILL');
  await eventually(() => reapersOf(pid).filter((reaper) => reaper !== first)).toHaveLength(1);
  process.kill(pid, 'SIGKILL');
  await eventually(() => pids.filter(isAlive)).toEqual([]);
});

test('an idle program exits by itself, and leaves nothing', async () => {
  const { pids, exit } = await supervise(ESCAPE, { IDLE: '1' });
  expect(await exit).toEqual([0, null]);
  await eventually(() => pids.filter(isAlive)).toEqual([]);
});

test('the reaper starts with the first process, and goes on close', async () => {
  const processes = new Processes();
  expect(reapersOf(process.pid)).toEqual([]);
  processes.start({ command: '/bin/sleep', args: ['300'], env: {} });
  expect(reapersOf(process.pid)).toHaveLength(1);
  await processes.close();
  expect(childrenOf(process.pid)).toEqual([]);
});
