import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';

const AGENTS = ['external', 'acp', 'claude-code', 'codex', 'dsh-sdk'].map((name) => `providers/${name}`);

/** From the bottom up. A part may import from itself and from earlier rows, and from nothing beside or above it. */
const LAYERS = [
  ['src/util'],
  ['src/contract'],
  ['src/config', 'src/process', 'src/store'],
  ['src/models', 'src/pool', 'src/output'],
  ['src/scheduler', 'src/workspace'],
  ['workers/tools'],
  ['workers/markdown', 'workers/thread', 'workers/workflow'],
  ['workers/host'],
  ['agents', 'providers/threads', 'providers/cluster', 'src/runtime'],
  ['src/compose'],
  ['src/create-runtime'],
  ['src/admin'],
  ['src/frontends'],
  ['src/index'],
];

/** The runtime's own folders, in the same order. */
const RUNTIME_LAYERS =
  `log events served-tools child after read plan tree checks merge fix reuse workflow/script delegation turn best-of reduce
  workflow remote engine cluster-worker run waits batches control clients runtime`.split(/\s+/);

/** Besides the public runtime and the read-only view of the store, a front door sees only what belongs to no one. */
const FOR_FRONT_DOORS =
  /^src\/(compose$|create-runtime$|runtime\/read\/view$|(frontends|admin|contract|config|output|util)\/)/;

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

const sources = ['src', 'workers', 'providers']
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => /\.tsx?$/.test(file));

const withoutEnding = (path) => path.replace(/\.\w+$/, '');

/** What each file imports of ours, types included. */
const importsOf = new Map(
  sources.map((file) => [
    withoutEnding(file),
    [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)].map(([, path]) =>
      withoutEnding(join(dirname(file), path)),
    ),
  ]),
);

const importsBetween = (groupOf) =>
  [...importsOf]
    .flatMap(([file, paths]) => paths.map((path) => ({ file, from: groupOf(file), to: groupOf(path) })))
    .filter(({ from, to }) => from !== to);

const imports = importsBetween(partOf);

function circlesIn(graph) {
  const circles = [];
  const seen = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' > '));
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of graph.get(file) ?? []) visit(next, [...path, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return circles;
}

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

it("imports between the runtime's folders point one way", () => {
  const folderOf = (path) => /^src\/runtime\/(workflow\/script|[^/]+)/.exec(path)?.[1];
  const inside = importsBetween(folderOf).filter(({ from, to }) => from && to);
  expect(inside.length).toBeGreaterThan(50);
  const placeOf = (name) => RUNTIME_LAYERS.indexOf(name);
  expect(inside.filter(({ from, to }) => placeOf(to) < 0 || placeOf(to) > placeOf(from))).toEqual([]);
});

it('front doors use only the public runtime and one view of the store', () => {
  const used = importsBetween((path) => path).filter(({ file }) => file.startsWith('src/frontends/'));
  expect(used.length).toBeGreaterThan(100);
  expect(used.filter(({ to }) => !FOR_FRONT_DOORS.test(to))).toEqual([]);
});

it('no file imports itself by way of others, not even for a type', () => {
  expect(circlesIn(new Map(Object.entries({ a: ['b'], b: ['c'], c: ['b'] })))).toEqual(['b > c > b']);
  expect(circlesIn(importsOf)).toEqual([]);
});
