import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { scene } from '../frontends/cli/support.js';
import { CLI } from '../support/cli.js';
import { tasks } from '../support/runtime.js';

const LIBRARY = `
  import { createRuntime } from '${new URL('../../dist/src/index.js', import.meta.url)}';
  const runtime = await createRuntime({ state: 'disk' });
  const { run, tasks } = await runtime.status();
  const refusal = await runtime.resume(run).next().catch((error) => error.name);
  console.log(JSON.stringify([tasks, (await runtime.history(run + '-0'))[0].type, refusal]));
  await runtime.close();`;

/**
 * Runs a script in a mount namespace of its own, where `disk` is a file system of 12 MB. There, `o NAME ARGS` runs a
 * command with that as its state folder, and keeps the output under NAME.
 */
async function onSmallDisk(script, count = 60) {
  const { cwd, home, flags } = await scene({ 't.jsonl': tasks(count), 'library.mjs': LIBRARY }, () =>
    'word '.repeat(2000),
  );
  mkdirSync(join(cwd, 'disk'));
  const prelude = `mount -t tmpfs -o size=12m none disk || exit
    o() { name=$1; shift; node ${CLI} "$@" --state disk > $name.out 2> $name.err; }
    start() { o start run t.jsonl --json ${flags.join(' ')}; }
    fill() { cat /dev/zero >> disk/fill; }`;
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home };
  await promisify(execFile)('unshare', ['-rm', 'bash', '-c', `${prelude}\n${script}\ntrue`], { cwd, env });
  const read = (name) => readFileSync(join(cwd, name), 'utf8');
  return { read, lines: (name) => read(name).split('\n').length - 1 };
}

describe('on a full disk', () => {
  it('results and status read, run says why it cannot, and gc makes room', async () => {
    const { read, lines } = await onSmallDisk(`start; fill
      o results results --json; o status status; o refused resume; o gc gc --older-than 0s; start`);
    expect([lines('results.out'), read('status.out')]).toEqual([60, expect.stringContaining('60 done')]);
    expect(read('refused.err')).toMatch(/the disk is full.*offshoot gc/);
    expect([read('gc.out'), read('gc.err')]).toEqual(['Removed 1 run.\n', '']);
    expect(lines('start.out')).toBeGreaterThan(0);
  });

  it('gc removes the run that filled it, although the log has no room to reach the store', async () => {
    const { read, lines } = await onSmallDisk(
      `start; fill; o results results --json; o gc gc --older-than 0s --unfinished; du -sk disk/store.db > size`,
      800,
    );
    expect(read('start.err')).toContain('the disk is full');
    expect(lines('results.out')).toSatisfy((count) => count >= lines('start.out') && count > 0);
    expect([read('gc.out'), read('gc.err')]).toEqual(['Removed 1 run.\n', '']);
    expect(Number.parseInt(read('size'), 10)).toBeLessThan(200);
  });

  it('gc says what to do if the store has no reserve', async () => {
    const { read, lines } = await onSmallDisk(
      `start; rm disk/*reserve; fill; o gc gc --older-than 0s; o results results --json`,
    );
    expect([read('gc.err'), lines('results.out')]).toEqual([expect.stringContaining('free a few megabytes'), 60]);
  });
});

describe('in a read-only folder', () => {
  const CRASH = `node -e "
    const db = new (require('${new URL('../../node_modules/libsql', import.meta.url).pathname}'))('disk/store.db');
    db.exec('DELETE FROM children WHERE n > 50');
    process.kill(process.pid, 'SIGKILL')"; rm disk/store.db-shm`;

  it.each([
    ['that was closed', 'start', 60],
    ['whose last writes are only in its log', `start; ${CRASH}`, 50],
    ['of format 1', `cp ${join(import.meta.dirname, 'fixtures/format-1.db')} disk/store.db`, 2],
  ])('a store %s is read whole, by the commands and the library', async (_, make, count) => {
    const { read, lines } = await onSmallDisk(`${make}; mount -o remount,ro disk
      o status status --json; o list list --json; o dry gc --dry-run; o gc gc; node library.mjs > library.out`);
    expect(JSON.parse(read('status.out')).tasks).toBe(count);
    expect(lines('list.out')).toBeGreaterThanOrEqual(count);
    expect([read('dry.out'), read('gc.err')]).toEqual([
      expect.stringContaining('Would remove'),
      expect.stringContaining('read-only'),
    ]);
    expect(JSON.parse(read('library.out'))).toEqual([count, 'descriptor', 'StoreError']);
  });
});
