import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';

const AGENTS = ['external', 'acp', 'claude-code', 'codex', 'dsh-sdk'].map((name) => `providers/${name}`);

/** From the bottom up. A part may import from itself and from earlier rows, and from nothing beside or above it. */
const LAYERS = [
  ['src/contract'],
  ['src/schema', 'src/files'],
  ['src/config', 'src/process', 'src/store', 'src/scheduler', 'src/delegation'],
  ['src/git', 'src/models'],
  ['src/sandbox'],
  ['src/tools', 'src/worktree'],
  ['src/mcp-client'],
  ['src/workspace', 'src/pool', 'workers/tools'],
  ['workers/thread'],
  ['workers/host'],
  ['agents', 'providers/threads', 'providers/cluster', 'src/runtime'],
  ['src/compose'],
  ['src/index', 'src/mcp', 'src/acp', 'src/dashboard', 'src/telemetry', 'src/bench'],
  ['src/cli'],
];

const SUPERVISORS_INSIDES = ['src/store', 'src/scheduler', 'src/runtime'];

function partOf(path) {
  const part = path
    .split('/')
    .slice(0, 2)
    .join('/')
    .replace(/\.\w+$/, '');
  return AGENTS.includes(part) ? 'agents' : part;
}

const layerOf = (part) => LAYERS.findIndex((row) => row.includes(part));

const imports = ['src', 'workers', 'providers']
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)].map(([, path]) => ({
      file,
      from: partOf(file),
      to: partOf(join(dirname(file), path)),
    })),
  )
  .filter(({ from, to }) => from !== to);

it('imports point one way', () => {
  expect(imports.length).toBeGreaterThan(100);
  expect(imports.filter(({ from, to }) => layerOf(to) < 0 || layerOf(to) >= layerOf(from))).toEqual([]);
});

it('nothing outside workers/ imports from it', () => {
  expect(imports.filter(({ file, to }) => !file.startsWith('workers/') && to.startsWith('workers/'))).toEqual([]);
});

it("providers and workers never see the supervisor's insides", () => {
  expect(imports.filter(({ file, to }) => !file.startsWith('src/') && SUPERVISORS_INSIDES.includes(to))).toEqual([]);
});
