import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { expect, it } from 'vitest';
import { StoreError } from '../../src/index.js';
import { collectGarbage } from '../../src/store/gc.js';
import { readStore } from '../../src/store/reader.js';
import { CLI, project } from '../support/cli.js';
import { collect, openRuntime, provider, setUp, tasks, temporaryFolder } from '../support/runtime.js';

it('is private to its user, and ignored by git', async () => {
  const { run, cwd } = await setUp(() => 'ok');
  await run('x');
  const modes = ['', 'store.db', 'store.db-wal', 'owners'].map(
    (name) => statSync(join(cwd, '.offshoot', name)).mode & 0o777,
  );
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o700]);
  expect(readFileSync(join(cwd, '.offshoot', '.gitignore'), 'utf8')).toBe('*\n');
});

it('goes on writing while another program holds a read open', async () => {
  const cwd = temporaryFolder();
  const runtime = await openRuntime({ cwd, concurrency: 1, defaultProvider: 'echo' });
  runtime.registerProvider(provider('echo', async () => ({ output: 'ok' })));
  await collect(runtime.fanOut(tasks(1)));
  const backup = new Database(join(cwd, '.offshoot', 'store.db'));
  backup.exec('BEGIN; SELECT count(*) FROM events');

  // Several checkpoints fall due meanwhile.
  expect(await collect(runtime.fanOut(tasks(400)))).toHaveLength(400);
  expect(backup.prepare('SELECT count(*) FROM children').raw().get()).toEqual([1]);
  backup.close();
});

it('keeps its write-ahead log short while two runtimes write at once', async () => {
  const cwd = temporaryFolder();
  const write = async () => {
    const runtime = await openRuntime({ cwd, concurrency: 1, defaultProvider: 'echo' });
    runtime.registerProvider(provider('echo', async () => ({ output: 'ok' })));
    return (await collect(runtime.fanOut(tasks(800)))).length;
  };
  expect(await Promise.all([write(), write()])).toEqual([800, 800]);
  // With no checkpoint it would pass 60 MB.
  expect(statSync(join(cwd, '.offshoot/store.db-wal')).size).toBeLessThan(30_000_000);
  expect(readStore(join(cwd, '.offshoot')).db.prepare('PRAGMA integrity_check').raw().get()).toEqual(['ok']);
});

it('that a newer version wrote is refused, and left untouched', async () => {
  const state = temporaryFolder();
  new Database(join(state, 'store.db')).exec('CREATE TABLE future (x); PRAGMA user_version = 99');
  const before = readFileSync(join(state, 'store.db'));
  const { runtime } = await setUp(() => 'ok', { state });
  await expect(runtime.start('spawn', { prompt: 'x' })).rejects.toThrow(/newer Offshoot.*format 99/);
  expect(() => readStore(state)).toThrow(StoreError);
  await expect(collectGarbage(state, { before: Date.now() })).rejects.toThrow(StoreError);
  expect(readFileSync(join(state, 'store.db'))).toEqual(before);
});

it('that was copied in can be read, but is run from only once it has been named', async () => {
  const { run, runtime, cwd, config } = await setUp(() => 'ok');
  const { id } = await run('x');
  await runtime.close();
  const elsewhere = temporaryFolder();
  cpSync(join(cwd, '.offshoot'), join(elsewhere, '.offshoot'), { recursive: true });
  const resume = async (more) => collect((await openRuntime({ ...config, cwd: elsewhere, ...more })).resume());
  expect(readStore(join(elsewhere, '.offshoot')).child(id)).toMatchObject({ stopReason: 'completed' });
  await expect(resume()).rejects.toThrow(/copied or checked out/);
  await expect(collectGarbage(join(elsewhere, '.offshoot'), { before: 0 })).rejects.toThrow(/copied or checked out/);
  expect([await resume({ state: '.offshoot' }), await resume()]).toMatchObject([[{ id }], [{ id }]]);
});

it("that was copied while in use has nothing to do with the original's owner", async () => {
  const { runtime, cwd, config } = await setUp(({ prompt }) => prompt);
  const { id, run, result } = await runtime.startContinuable('spawn', { prompt: 'first' });
  await result;
  const state = temporaryFolder();
  readStore(join(cwd, '.offshoot')).db.exec(`VACUUM INTO '${join(state, 'store.db')}'`);
  const gc = await collectGarbage(state, { before: Date.now() + 1, named: true, dryRun: true });

  const copy = await openRuntime({ ...config, state });
  await (await copy.followup(id, 'only in the copy')).result;
  const has = async (each) => JSON.stringify(await each.history(id)).includes('only in the copy');
  expect([await has(runtime), await has(copy), gc.removed]).toEqual([false, true, [run]]);
});

it.each(['.gitignore', 'store.db'])('is not written through a link that came as its %s', async (name) => {
  const { run, cwd } = await setUp(() => 'ok');
  const target = join(temporaryFolder({ mine: '' }), 'mine');
  mkdirSync(join(cwd, '.offshoot'));
  symlinkSync(target, join(cwd, '.offshoot', name));
  await expect(run('x')).rejects.toThrow(/copied or checked out/);
  expect(readFileSync(target, 'utf8')).toBe('');
});

it('works in a folder whose path is too long for a socket', async () => {
  const { config, runtime } = await setUp(() => 'ok', { state: 'long/'.repeat(40) });
  const { childId } = await runtime.startContinuable('spawn', { prompt: 'x' });
  expect(await (await (await openRuntime(config)).followup(childId, 'x')).result).toMatchObject({
    turn: 2,
    stopReason: 'completed',
  });
});

it('on a full disk starts no more work, says so, and loses nothing that it had printed', async () => {
  const { config, model } = await setUp(({ prompt }) => `${prompt} ${'x'.repeat(20_000)}`);
  const { cwd, home, run } = project({
    'tasks.jsonl': tasks(200),
    'c.json': { models: config.models, concurrency: 2 },
  });
  // A limit on file size fails writes as a full disk does, and needs no mount.
  const limited = [
    '-c',
    'ulimit -f 2000; exec "$@"',
    '-',
    process.execPath,
    CLI,
    'run',
    'tasks.jsonl',
    '--config',
    'c.json',
    '--json',
  ];
  const full = await new Promise((resolve) =>
    execFile('bash', limited, { cwd, env: { HOME: home }, maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ status: error?.code, stdout, stderr }),
    ),
  );
  const printed = full.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(full).toMatchObject({ status: 1, stderr: expect.stringMatching(/Cannot go on with the store.*disk space/) });
  expect(full.stderr).not.toContain('    at ');
  expect(printed.length).toSatisfy((count) => count > 0 && count < 100);
  expect(model.requests.length).toBeLessThanOrEqual(printed.length + 8);

  const { status, json } = await run(['resume', '--json']);
  expect([status, json.length]).toEqual([0, 200]);
  expect(json).toEqual(expect.arrayContaining(printed));
});
