import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Access } from '../../src/sandbox/access.js';
import { type ScanOptions, scanFolder, secretsIn } from '../../src/sandbox/scan.js';
import { PRIVATE_KEY, project } from '../support/workspace.js';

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

async function scan(options: ScanOptions) {
  const cwd = project(FILES);
  symlinkSync('settings.txt', join(cwd, '.env'));
  const access = new Access({ cwd, sandbox: 'workspace-write', rules: { hidden: [], locked: [], allowRead: [] } });
  const found = await scanFolder(access, options);
  const shown = (paths: Iterable<string>) => [...paths].map((path) => access.show(path)).sort();
  return {
    secret: shown(await secretsIn(access, found)),
    locked: shown(found.lockedByName),
    stamped: shown(found.stamps.keys()),
  };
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
  expect((await scan({ packagesSince: 0 })).locked).toContain('node_modules/c/.git');
  expect((await scan({ packagesSince: Number.POSITIVE_INFINITY })).locked).not.toContain('node_modules/c/.git');
});
