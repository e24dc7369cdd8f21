import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { collectGarbage } from '../../src/store/gc.js';
import { readStore } from '../../src/store/reader.js';
import { collect, never, openRuntime, setUp, tasks } from '../support/runtime.js';
import { eventually, gate } from '../support/script.js';

it('gives the space back', async () => {
  const { run, runtime, cwd } = await setUp(() => 'x'.repeat(1_000_000));
  await run('x');
  await runtime.close();
  await collectGarbage(join(cwd, '.offshoot'), { before: Date.now() + 1 });
  expect(statSync(join(cwd, '.offshoot', 'store.db')).size).toBeLessThan(200_000);
});

it('removes old runs, but not a live one, an unfinished one, or one that a kept fork points at', async () => {
  const { run, runtime, config, cwd, model } = await setUp(({ prompt }) => (prompt === 'live' ? never : `${prompt}!`));
  const folder = join(cwd, '.offshoot');
  const [plain, parent] = [await run('plain'), await run('parent')];
  const { run: unfinished } = await runtime.submit([{ prompt: 'forked', parent: parent.id }]);
  await runtime.close();
  const owner = await openRuntime(config);
  const live = await owner.start('spawn', { prompt: 'live' });
  await eventually(() => expect(model.requests.at(-1).prompt).toBe('live'));
  await owner.history(live.id);

  const before = Date.now() + 1;
  const kept = [
    { run: live.run, reason: 'live' },
    { run: unfinished, reason: 'unfinished' },
    { run: parent.run, reason: 'forked' },
  ];
  expect(await collectGarbage(folder, { before: 0 })).toEqual({ removed: [], kept: [] });
  expect(await collectGarbage(folder, { before })).toEqual({ removed: [plain.run], kept });
  await expect(owner.history(plain.id)).rejects.toThrow(/no child/);
  await collect(owner.resume(unfinished));
  expect(model.requests.at(-1).raw).toContain('parent!');

  await owner.close();
  expect((await collectGarbage(folder, { before: Date.now() + 1 })).removed).toEqual([
    live.run,
    unfinished,
    parent.run,
  ]);
  const { db } = readStore(folder);
  expect(
    ['events', 'children', 'shared', 'needs'].map(
      (table) => db.prepare(`SELECT count(*) FROM ${table}`).raw().get()[0],
    ),
  ).toEqual([0, 0, 0, 0]);
});

it('finishes a removal that was cut off', async () => {
  const { run, runtime, cwd } = await setUp(() => 'ok');
  const folder = join(cwd, '.offshoot');
  const result = await run('x');
  await runtime.close();
  const removeFiles = () => Promise.reject(new Error('cut off'));
  await expect(collectGarbage(folder, { before: Date.now() + 1, removeFiles })).rejects.toThrow('cut off');
  const runs = [];
  await collectGarbage(folder, { before: 0, removeFiles: async (ids) => void runs.push(...ids) });
  expect([runs, readStore(folder).history(result.id)]).toEqual([[result.run], []]);
});

describe('while a runtime stays open', () => {
  const everything = (cwd) => collectGarbage(join(cwd, '.offshoot'), { before: Date.now() + 1 });

  it('removes its finished runs, and keeps those of a client and of a fanOut that waits for tasks', async () => {
    const { run, runtime, cwd } = await setUp(() => 'ok');
    const finished = [await run('x'), ...(await collect(runtime.fanOut(tasks(1))))].map((result) => result.run);
    const client = await runtime.attach();
    await client.call('subagent', { description: 'a', prompt: 'a' });
    const more = gate();
    const source = (async function* () {
      yield { prompt: 'first' };
      await more.opened;
      yield { prompt: 'second' };
    })();
    const results = runtime.fanOut(source);
    const { value: first } = await results.next();
    await runtime.idle();

    const { removed, kept } = await everything(cwd);
    expect([removed.toSorted(), kept.map((each) => each.run)]).toEqual([finished.toSorted(), [first.run, client.run]]);
    more.open();
    expect(await collect(results)).toMatchObject([{ stopReason: 'completed' }]);
    await expect(runtime.status(finished[0])).rejects.toThrow('There is no run');
  });

  it("leaves it a run's handle that works, and keeps to its cap", async () => {
    const { runtime, cwd } = await setUp(() => ({ text: 'ok', usage: { input: 4000, output: 0 } }));
    const handle = runtime.createRun({ budget: { tokens: 8100 } });
    const start = async () => (await handle.startContinuable('spawn', { prompt: 'x' })).result;
    const first = await start();
    await runtime.idle();
    expect((await everything(cwd)).removed).toEqual([handle.id]);
    await expect(runtime.followup(first.id, 'more')).rejects.toThrow('no child');

    const second = await start();
    expect([second.stopReason, (await start()).stopReason]).toEqual(['completed', 'token-budget']);
    expect((await runtime.history(second.id))[0].descriptor.profile.route).toMatchObject([{ provider: 'spawn' }]);
    expect(await runtime.status(handle.id)).toMatchObject({ tasks: 2 });
  });
});
