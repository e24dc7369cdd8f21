import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sweeper, taggedProcesses } from '../../src/process/sweep.js';
import { type Entry, systemTable } from '../../src/process/table.js';
import { isAlive } from '../support/processes.js';

test('a process that has taken over the id of one of ours is left alone', async () => {
  const stranger = spawn('sleep', ['300'], { detached: true });
  onTestFinished(() => void stranger.kill());
  const pid = stranger.pid as number;
  const listings = [[{ pid, parent: 1, session: pid, started: 1, tags: ['ours'] }]];
  await new Sweeper(0, { ...systemTable, list: async () => listings.pop() ?? [] }).sweep('ours');
  expect(isAlive(pid)).toBe(true);
});

test.each([
  [
    'shows no tags',
    (since: number) =>
      systemTable.list(since).then((all) => all.map((each) => ({ ...each, tags: [], limitTag: undefined }))),
  ],
  ['shows nothing', async () => []],
])('where the table %s, what is left of a group is ended all the same', async (_, list) => {
  const leader = spawn('sh', ['-c', 'sleep 300 >/dev/null & echo $!'], { detached: true });
  const [printed] = await Promise.all([text(leader.stdout), once(leader, 'exit')]);
  expect(isAlive(Number(printed))).toBe(true);
  await new Sweeper(0, { ...systemTable, isPartial: true, list }).sweep('ours', leader.pid);
  await vi.waitFor(() => expect(isAlive(Number(printed))).toBe(false), 60_000);
});

test("however processes fork and detach, a family is exactly its founder's descendants", () => {
  const fork = fc.record({ from: fc.nat(), setsid: fc.boolean(), orphaned: fc.boolean(), cleared: fc.boolean() });
  fc.assert(
    fc.property(fc.array(fork, { maxLength: 40 }), (forks) => {
      const all: (Entry & { ours: boolean })[] = [
        { pid: 2, parent: 1, session: 2, started: 0, tags: [], ours: false },
        { pid: 3, parent: 2, session: 3, started: 1, tags: ['71'], limitTag: '71', ours: true },
        { pid: 4, parent: 2, session: 4, started: 2, tags: ['72'], limitTag: '72', ours: false },
      ];
      for (const { from, setsid, orphaned, cleared } of forks) {
        const parent = all[from % all.length] as (typeof all)[number];
        const pid = all.length + 2;
        all.push({
          ...parent,
          pid,
          started: pid,
          parent: orphaned ? 1 : parent.pid,
          session: setsid ? pid : parent.session,
          tags: cleared ? [] : parent.tags,
        });
      }
      expect(new Set(taggedProcesses(all, '71'))).toEqual(new Set(all.filter(({ ours }) => ours)));
    }),
    { seed: 20 },
  );
});
