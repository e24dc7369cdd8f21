import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { NO_USAGE } from '../../../src/contract/usage.js';
import { filesOf } from '../../../src/frontends/dashboard/page/model/diff.js';
import { mentionIn, offersFor } from '../../../src/frontends/dashboard/page/model/mention.js';
import { phasesOf } from '../../../src/frontends/dashboard/page/model/phases.js';
import { peakOf, seriesOf, ticks } from '../../../src/frontends/dashboard/page/model/series.js';
import { Tree } from '../../../src/frontends/dashboard/page/model/tree.js';
import { useOf } from '../../../src/frontends/dashboard/page/model/use.js';
import { git, repository, write } from '../../support/workspace.js';

const SEEDED = { seed: 8 };
const NO_FILTER = { search: '', statuses: new Set(), tests: [], collapsed: new Set() };
const child = (id, more = {}) => ({
  id,
  label: id,
  provider: 'spawn',
  parentId: null,
  state: 'running',
  createdAt: 0,
  usage: NO_USAGE,
  marks: [],
  ...more,
});
const numbered = (marks) => marks.map((mark, index) => ({ ...mark, seq: index + 1, at: 10 * (index + 1) }));

function treeOf(...pages) {
  const tree = new Tree();
  for (const page of pages) tree.take(page);
  return tree;
}

const lives = fc
  .array(
    fc.oneof(
      fc.constant({ type: 'input' }),
      fc.constantFrom('queued', 'running', 'waiting', 'suspended').map((state) => ({ type: 'state', state })),
      fc.nat(1000).map((tokens) => ({ type: 'spent', tokens, cost: 0 })),
      fc.constant({ type: 'result', stopReason: 'timeout', note: 'late' }),
    ),
  )
  .map(numbered);

describe("the page's model", () => {
  it('comes to the same rows however a page and the stream overlap', () => {
    const property = fc.property(lives, fc.nat(10), fc.nat(10), (marks, cut, overlap) => {
      const parts = [marks.slice(0, cut + overlap), marks.slice(cut)].map((marks) => [child('a', { marks })]);
      const [pieced, whole] = [treeOf(...parts), treeOf([child('a', { marks })])].map(({ rows }) => rows.get('a'));
      expect({ ...pieced, version: 0 }).toEqual({ ...whole, version: 0 });
    });
    fc.assert(property, SEEDED);
  });

  it('charts totals that end at what was spent, and leaves nothing running once the owner is gone', () => {
    const property = fc.property(fc.array(lives), fc.nat(100), (all, from) => {
      const { rows } = treeOf(all.map((marks, index) => child(`c${index}`, { marks })));
      const { tokens, running } = seriesOf(rows.values(), { from, to: 1000 }, false);
      expect(tokens.at(-1)).toBe(all.flat().reduce((sum, mark) => sum + (mark.tokens ?? 0), 0));
      expect(running.at(-1)).toBe(0);
      expect(running.every((count) => count >= 0 && count <= all.length)).toBe(true);
    });
    fc.assert(property, SEEDED);
  });

  it('finds the most that ran at once, however briefly', () => {
    const spans = fc.array(fc.tuple(fc.nat(30), fc.integer({ min: 1, max: 5 })));
    const property = fc.property(spans, (all) => {
      const children = all.map(([at, length], index) =>
        child(`c${index}`, {
          marks: [
            { seq: 1, at, type: 'state', state: 'running' },
            { seq: 2, at: at + length, type: 'result', stopReason: 'completed', note: '' },
          ],
        }),
      );
      const runningAt = (time) => all.filter(([at, length]) => at <= time && time < at + length).length;
      expect(peakOf(treeOf(children).rows.values(), true)).toBe(Math.max(0, ...all.map(([at]) => runningAt(at))));
    });
    fc.assert(property, SEEDED);
  });

  it('shows exactly the matches and their ancestors, even inside collapsed rows', () => {
    const property = fc.property(fc.array(fc.tuple(fc.nat(), fc.boolean())), (nodes) => {
      const children = nodes.map(([parent, isHit], index) =>
        child(`c${index}`, { parentId: `c${(parent % (index + 1)) - 1}`, label: isHit ? 'Hit' : 'miss' }),
      );
      const tree = treeOf(children);
      const above = (row) => (row ? [row.id, ...above(row.parent)] : []);
      const wanted = new Set([...tree.rows.values()].filter((row) => row.summary.label === 'Hit').flatMap(above));
      const lines = tree.lines({ ...NO_FILTER, search: ' hit ', collapsed: new Set(tree.rows.keys()) }, true);
      expect(lines.map(({ row }) => row.id).sort()).toEqual([...wanted].sort());
    });
    fc.assert(property, SEEDED);
  });

  it("totals each row's tree however often its rows change, and sorts siblings without parting them from their parent", () => {
    const property = fc.property(fc.array(fc.tuple(fc.nat(), fc.nat(50), fc.nat(50))), (nodes) => {
      const version = (at) =>
        nodes.map((node, index) =>
          child(`c${index}`, {
            parentId: `c${(node[0] % (index + 1)) - 1}`,
            usage: { ...NO_USAGE, inputTokens: node[at] },
          }),
        );
      const tree = treeOf(version(1), version(2));
      const shown = () => tree.lines(NO_FILTER, true).map(({ row }) => row);
      const asMade = shown();
      const sum = (row) => row.children.reduce((all, each) => all + sum(each), row.summary.usage.inputTokens);
      tree.sort((row) => -row.total.tokens);
      for (const parent of [undefined, ...asMade]) {
        const siblings = shown().filter((row) => row.parent === parent);
        expect(siblings.map(({ total }) => total.tokens)).toEqual(siblings.map(sum).sort((a, b) => b - a));
      }
      tree.sort(undefined);
      expect(shown().map(({ id }) => id)).toEqual(asMade.map(({ id }) => id));
    });
    fc.assert(property, SEEDED);
  });

  it("counts what an agent's children spend in its phase, unless they are in one of their own", () => {
    const spending = (inputTokens, more) => ({ usage: { ...NO_USAGE, inputTokens }, ...more });
    const { rows } = treeOf([
      child('agent', spending(1, { phase: 'Outer' })),
      child('aide', spending(10, { parentId: 'agent' })),
      child('nested', spending(100, { parentId: 'aide', phase: 'Inner' })),
    ]);
    expect(phasesOf(rows.values(), true)).toMatchObject([
      { title: 'Outer', tokens: 11 },
      { title: 'Inner', tokens: 100 },
    ]);
  });

  it('reads the longest name after @, and takes no name that two children share', () => {
    const labels = ['bob two', 'Bob', 'twin', 'twin'];
    const rows = [...treeOf(labels.map((label, index) => child(`c${index}`, { label }))).rows.values()];
    const read = (text) => [mentionIn(rows, text)?.row.id, mentionIn(rows, text)?.message];
    expect(read('@bob two words')).toEqual(['c0', 'words']);
    expect(read('@BOB\ntwofold')).toEqual(['c1', 'twofold']);
    expect(read('@c3 hello')).toEqual(['c3', 'hello']);
    for (const text of ['@twin hello', '@bobby hello', '@bob']) expect(mentionIn(rows, text)).toBeUndefined();
    expect(offersFor(rows, 'bob').map(({ id }) => id)).toEqual(['c1', 'c0']);
  });

  it("splits git's diff by file, whatever the files hold", () => {
    const cwd = repository({ 'a b/x': '-- a\n', gone: 'bye\n', old: 'the same\n' });
    git(cwd, 'mv', 'old', 'new');
    git(cwd, 'rm', 'gone');
    write(cwd, { 'a b/x': 'diff --git a/y b/y\n++ b/y\n', image: '\0\x01' });
    git(cwd, 'add', '-A');
    expect(filesOf(git(cwd, 'diff', '--cached', '-M'))).toMatchObject([
      { path: 'a b/x', remark: '', added: 2, removed: 1 },
      { path: 'gone', remark: 'deleted', removed: 1 },
      { path: 'image', remark: 'new, binary', lines: [] },
      { path: 'new', remark: 'renamed from old', lines: [] },
    ]);
  });

  it('finds a child by the worker that it runs on', () => {
    const lines = treeOf([child('a'), child('b', { where: 'rack-2' })]).lines({ ...NO_FILTER, search: 'rack' }, true);
    expect(lines.map(({ row }) => row.id)).toEqual(['b']);
  });

  it('puts no more ticks on an axis than fit, from a millisecond to a year', () => {
    const property = fc.property(
      fc.double({ min: 0, max: 10.5, noNaN: true }),
      fc.integer({ min: 2, max: 12 }),
      (power, most) => {
        expect(ticks({ from: 0, to: 10 ** power }, 0, most).length).toBeLessThanOrEqual(most);
      },
    );
    fc.assert(property, SEEDED);
  });

  it('counts descendants and waiting against a limit that someone set, and not against a default', () => {
    const state = (state) => ({ type: 'state', state });
    const spent = (tokens) => ({ type: 'spent', tokens, cost: 0 });
    const { rows } = treeOf([
      child('lead', { marks: numbered([{ type: 'input' }, state('running'), spent(5), state('waiting')]) }),
      child('aide', { parentId: 'lead', marks: numbered([spent(100)]) }),
    ]);
    expect(useOf(rows.get('lead'), {}, [], 100)).toMatchObject({ tokens: 5, ms: 20 });
    expect(useOf(rows.get('lead'), { tokens: 999, timeout: 999 }, [], 100)).toMatchObject({ tokens: 105, ms: 80 });
  });
});
