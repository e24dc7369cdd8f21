import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { StoreError } from '../../src/index.js';
import { tasks as labelled, scene } from '../frontends/cli/support.js';
import { captureLogs } from '../support/logs.js';
import { collect, setUp, tasks } from '../support/runtime.js';

it.each([
  ['deleted', (folder) => rmSync(folder, { recursive: true })],
  ['left without its file', (folder) => rmSync(join(folder, 'store.db'))],
  [
    'replaced by a copy',
    (folder) => {
      renameSync(folder, `${folder}.old`);
      cpSync(`${folder}.old/store.db`, join(folder, 'store.db'));
    },
  ],
])('a run stops spending once its state folder is %s', async (_, harm) => {
  captureLogs();
  const { runtime, model, cwd } = await setUp(
    () => {
      if (model.requests.length === 10) harm(join(cwd, '.offshoot'));
      return 'ok';
    },
    { concurrency: 2 },
  );
  const failure = await collect(runtime.fanOut(tasks(100))).catch((error) => error);
  expect(failure).toBeInstanceOf(StoreError);
  expect(failure.message).toContain('deleted, moved or replaced');
  expect(model.requests.length).toBeLessThanOrEqual(12);
});

it('the commands that had a deleted run end, although it writes nothing, and none advises a resume', async () => {
  const { start, flags, asked, cwd } = await scene({ 't.jsonl': labelled('a', 'hold') });
  const commands = [start(['run', 't.jsonl', ...flags])];
  await Promise.all([asked('hold'), commands[0].printed('echo a')]);
  commands.push(start(['resume']), start(['results', '--wait']));
  await Promise.all(commands.map((command) => command.printed('echo a')));
  rmSync(join(cwd, '.offshoot'), { recursive: true });
  for (const command of commands) {
    const { status, stderr } = await command.done;
    expect([status, stderr]).toEqual([1, expect.stringContaining('can no longer be read')]);
    expect(stderr).not.toMatch(/offshoot resume|is safe| {4}at /);
  }
});
