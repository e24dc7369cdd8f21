import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { NEEDS } from '../scripts/needs.mjs';

const isLeftOutWithout = (name, file) =>
  NEEDS.find((need) => need.package === name).tests.some(
    (test) => file === `${test}.test.ts` || file.startsWith(`${test}/`),
  );

it('each test that a missing package leaves out exists', () => {
  const names = NEEDS.flatMap(({ tests }) => tests);
  expect(names.filter((name) => !existsSync(`test/${name}`) && !existsSync(`test/${name}.test.ts`))).toEqual([]);
});

it.each([
  ['redis-server', /startRedis\(/],
  ['openssl', /'openssl',/],
  ['chromium', /useBrowser\(/],
])('each test that plainly uses %s is left out without it', (name, use) => {
  const folders = readdirSync('test').filter((entry) => !/\.|^(agents|sdks|package)$/.test(entry));
  const files = folders.flatMap((folder) =>
    readdirSync(`test/${folder}`, { recursive: true }).map((file) => `${folder}/${file}`),
  );
  const users = files.filter((file) => file.endsWith('.test.ts') && use.test(readFileSync(`test/${file}`, 'utf8')));
  expect(users).not.toEqual([]);
  expect(users.filter((file) => !isLeftOutWithout(name, file))).toEqual([]);
});

it('a missing program is named by its package', () => {
  const env = { CHROMIUM_PATH: '/no/such/browser' };
  expect(String(execFileSync(process.execPath, ['scripts/needs.mjs'], { env }))).toContain('chromium');
});
