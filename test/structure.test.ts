import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';

const AGENTS = ['external', 'acp', 'claude-code', 'codex', 'dsh-sdk'].map((name) => `providers/${name}`);

/** From the bottom up. A part may import from itself and from earlier rows, and from nothing beside or above it. */
const LAYERS = [
  ['src/util'],
  ['src/contract'],
  ['src/config', 'src/process', 'src/store'],
  ['src/models', 'src/pool'],
  ['src/scheduler', 'src/workspace'],
  ['workers/tools'],
  ['workers/markdown', 'workers/thread', 'workers/workflow'],
  ['workers/host'],
  ['agents', 'providers/threads', 'providers/cluster', 'src/runtime'],
  ['src/compose'],
  ['src/frontends'],
  ['src/index'],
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

it('no file imports itself by way of others, not even for a type', () => {
  expect(circlesIn(new Map(Object.entries({ a: ['b'], b: ['c'], c: ['b'] })))).toEqual(['b > c > b']);
  expect(circlesIn(importsOf)).toEqual([]);
});
