import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { scene } from './support.js';

it('says so if it is upgraded while it runs, and the run can be resumed', async () => {
  const { cwd, home, flags, run, asked, release, times } = await scene({ 'tasks.txt': 'hold\n' });
  for (const name of ['dist', 'package.json']) cpSync(name, join(home, name), { recursive: true });
  symlinkSync(resolve('node_modules'), join(home, 'node_modules'));
  const words = [join(home, 'dist/src/frontends/cli/main.js'), 'run', 'tasks.txt', '--reduce', 'Sum up', ...flags];
  const old = spawn(process.execPath, words, { cwd, env: { HOME: home }, stdio: ['ignore', 'ignore', 'pipe'] });
  onTestFinished(() => void old.kill('SIGKILL'));
  const ended = Promise.all([text(old.stderr), once(old, 'exit')]);
  await asked('hold');
  const chunks = join(home, 'dist/chunks');
  for (const name of readdirSync(chunks)) if (name.startsWith('reduce-')) rmSync(join(chunks, name));
  release();

  const [errors, [status]] = await ended;
  expect(errors).toContain('Offshoot was upgraded or rebuilt while this process ran.');
  expect(status).toBe(1);
  expect(await run(['resume', '--retry', 'error'])).toMatchObject({ status: 0 });
  expect(times('hold')).toBe(1);
});
