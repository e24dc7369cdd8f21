import { expect, it, onTestFinished } from 'vitest';
import { Pool } from '../../src/pool/pool.js';
import { Processes } from '../../src/process/processes.js';
import { eventually } from '../support/script.js';

/** Starts jobs on a pool whose hosts never answer, and counts the hosts. */
function crowd(count, alone, freeMemory, spareFiles = 10_000) {
  const processes = new Processes();
  let hosts = 0;
  const silent = { start: (options) => ++hosts && processes.start({ ...options, command: 'sleep', args: ['600'] }) };
  const pool = new Pool(silent, { maxHosts: 3, spareFiles, freeMemory });
  const controller = new AbortController();
  const request = {
    assignment: { type: 'describe', modules: [], memoryMb: 512 },
    alone,
    signal: controller.signal,
    activity: () => 'calling its model',
  };
  const jobs = Array.from({ length: count }, () => pool.run(request));
  onTestFinished(async () => {
    controller.abort();
    await Promise.all([pool.close(), ...jobs]);
    await processes.close();
  });
  return { pool, hosts: () => hosts };
}

it('adds hosts as jobs crowd in, up to the most that helps', () => {
  expect([10, 60, 500].map((count) => crowd(count, false, () => 2 ** 34).hosts())).toEqual([1, 2, 3]);
});

it('adds none when memory is short', () => {
  expect(crowd(500, false, () => 2 ** 28).hosts()).toBe(1);
});

it('makes suspects take turns while memory is short, and says so', async () => {
  let free = 0;
  const { pool, hosts } = crowd(3, true, () => free);
  expect([hosts(), pool.holdups()]).toEqual([1, [expect.stringContaining('2 waiting')]]);
  free = 2 ** 34;
  await eventually(() => expect([hosts(), pool.holdups()]).toEqual([3, []]));
});

it('starts more hosts where one may open too few connections, and says so once that is not enough', () => {
  const [roomy, tight] = [crowd(500, false, () => 2 ** 34, 200), crowd(500, false, () => 2 ** 34, 80)];
  expect([roomy.hosts(), roomy.pool.holdups()]).toEqual([4, []]);
  expect([tight.hosts(), tight.pool.holdups()]).toEqual([4, [expect.stringMatching(/ulimit -n.*284 waiting/)]]);
});

it('lets one child in at a time when memory has all but run out, and says so', async () => {
  let free = 2 ** 20;
  const { pool } = crowd(10, false, () => free);
  expect(pool.holdups()).toEqual([expect.stringMatching(/Memory is short: 9 waiting/)]);
  free = 2 ** 34;
  await eventually(() => expect(pool.holdups()).toEqual([]));
});
