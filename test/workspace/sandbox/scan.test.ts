import { linkSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Access } from '../../../src/workspace/sandbox/access.js';
import { lockedAmongPackages, type ScanOptions, scanFolder, secretsIn } from '../../../src/workspace/sandbox/scan.js';
import { stampsApartFrom } from '../../../src/workspace/sandbox/stamps.js';
import { PRIVATE_KEY, project, write } from '../../support/workspace.js';

const FILES = {
  '.gitignore': 'build/\n',
  'src/a.ts': '',
  'src/.claude/nested/.mcp.json': '',
  'build/.env': '',
  'build/deploy': PRIVATE_KEY,
  'build/.husky/hook': '',
  'settings.txt': '',
  'site-packages/b.py': '',
  'node_modules/c/.env': '',
  'node_modules/c/.git/config': '',
};

const accessTo = (cwd: string, hidden: string[] = []) =>
  new Access({ cwd, sandbox: 'workspace-write', rules: { hidden, locked: [], allowRead: [] } });

async function findings(access: Access, options: ScanOptions) {
  const found = await scanFolder(access, options);
  const shown = (paths: Iterable<string>) => [...paths].map((path) => access.show(path)).sort();
  return {
    secret: shown(secretsIn(access, found)),
    locked: shown(found.lockedByName),
    stamped: shown(stampsApartFrom(found.stamps).keys()),
  };
}

function scan(options: ScanOptions) {
  const cwd = project(FILES);
  symlinkSync('settings.txt', join(cwd, '.env'));
  return findings(accessTo(cwd), options);
}

const SEARCHED = ['.gitignore', 'settings.txt', 'site-packages/b.py', 'src/.claude/nested/.mcp.json', 'src/a.ts'];

test('one scan finds secrets and locked paths even where git ignores them, and stamps what a search sees', async () => {
  expect(await scan({ stamps: true })).toEqual({
    secret: ['build/.env', 'build/deploy', 'settings.txt'],
    locked: ['build/.husky', 'src/.claude'],
    stamped: SEARCHED,
  });
});

test('a scan for stamps alone finds the same stamps, and nothing else', async () => {
  expect(await scan({ stamps: 'only' })).toEqual({ secret: [], locked: [], stamped: SEARCHED });
});

test('a locked name among packages is found only if it is new', async () => {
  const access = accessTo(project(FILES));
  const found = await scanFolder(access);
  expect(await lockedAmongPackages(access, found, 0)).toEqual([join(access.root, 'node_modules/c/.git')]);
  expect(await lockedAmongPackages(access, found, Number.POSITIVE_INFINITY)).toEqual([]);
});

test('a folder that has not changed is not read again', async () => {
  const access = accessTo(project({ 'a/one': '', 'b/two': '' }));
  const first = await scanFolder(access, { stamps: true });
  write(access.root, { 'b/two': 'changed' });
  const second = await scanFolder(access, { stamps: true });
  expect([...stampsApartFrom(second.stamps, first.stamps).keys()]).toEqual([join(access.root, 'b/two')]);
});

test('a write through a hard link is seen under both names', async () => {
  const access = accessTo(project({ 'a/one': '', 'b/other': '' }));
  linkSync(join(access.root, 'a/one'), join(access.root, 'b/two'));
  const first = await scanFolder(access, { stamps: true });
  write(access.root, { 'b/two': 'changed' });
  const second = await scanFolder(access, { stamps: true });
  const stamp = (scan) => stampsApartFrom(scan.stamps).get(join(access.root, 'a/one'));
  expect(stamp(second)).not.toBe(stamp(first));
});

test('a change is found even if a flood of others pushed its notice out', async () => {
  const access = accessTo(project({ 'busy/a': '', 'busy/b': '', 'quiet/a': '' }));
  await scanFolder(access);
  const queue = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  for (let count = 0; count <= queue; count++) utimesSync(join(access.root, 'busy', count % 2 ? 'a' : 'b'), 1, 1);
  write(access.root, { 'quiet/.env': '' });
  expect((await findings(access, {})).secret).toEqual(['quiet/.env']);
});

test('after any changes, a scan finds what a first scan would', async () => {
  const path = fc
    .tuple(
      fc.array(fc.constantFrom('a', 'b'), { maxLength: 2 }),
      fc.constantFrom('a', 'b', 'a', 'b', '.env', '.husky', 'deploy', '.gitignore'),
    )
    .map(([folders, name]) => join(...folders, name));
  const CHANGES = {
    write: (at) => write(dirname(at), { [basename(at)]: 'a\n' }),
    key: (at) => write(dirname(at), { [basename(at)]: PRIVATE_KEY }),
    remove: (at) => rmSync(at, { recursive: true }),
    move: (at, to) => renameSync(at, to),
    folder: (at) => mkdirSync(at, { recursive: true }),
  };
  const change = fc.tuple(fc.constantFrom(...Object.keys(CHANGES)), path, path);
  const rounds = fc.array(fc.array(change, { maxLength: 6 }), { minLength: 2, maxLength: 6 });
  let firsts = 0;
  await fc.assert(
    fc.asyncProperty(rounds, async (all) => {
      const cwd = project({ 'a/a/deploy': '', 'b/a/a': '' });
      for (const changes of all) {
        for (const [name, at, to] of changes) {
          try {
            CHANGES[name](join(cwd, at), join(cwd, to));
          } catch {
            // Not every change can be made to every folder.
          }
        }
        const kept = await scanFolder(accessTo(cwd), { stamps: true });
        // Other rules have a cache of their own.
        expect(kept).toEqual(await scanFolder(accessTo(cwd, [`/unused/${++firsts}`]), { stamps: true }));
      }
    }),
    { seed: 1, numRuns: 150 },
  );
});
