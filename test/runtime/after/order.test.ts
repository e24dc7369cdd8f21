import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inOrder } from '../../../src/runtime/after/order.js';

it('puts each task after those that it names, in any order of lines', () => {
  const graph = fc
    .array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 1, maxLength: 30 })
    .map((rows) => rows.map((picks, n) => ({ label: `t${n}`, after: n ? picks.map((pick) => `t${pick % n}`) : [] })))
    .chain((tasks) => fc.shuffledSubarray(tasks, { minLength: tasks.length }));
  const property = fc.property(graph, (tasks) => {
    const labels = inOrder(tasks).map(({ label }) => label);
    expect(labels.toSorted()).toEqual(tasks.map(({ label }) => label).sort());
    for (const { label, after } of tasks)
      for (const earlier of after) expect(labels.indexOf(earlier)).toBeLessThan(labels.indexOf(label));
  });
  fc.assert(property, { seed: 30 });
});

it('sorts a chain that is deeper than the stack', () => {
  const chain = Array.from({ length: 50_000 }, (_, n) => ({ label: `${n}`, after: n ? [`${n - 1}`] : [] }));
  expect(inOrder(chain.toReversed()).every((task, n) => task === chain[n])).toBe(true);
});

it.each([
  [{ a: ['a'] }, '"a" after "a"'],
  [{ x: ['a'], a: ['b'], b: ['a'] }, 'could start: "a" after "b" after "a".'],
  [{ schema: [], b: ['shema'] }, /in the task "b".*"shema".*"schema"/],
  [{ a: ['twin'] }, '2 tasks are labelled "twin"'],
])('refuses %j', (graph, message) => {
  const tasks = Object.entries(graph).map(([label, after]) => ({ label, after }));
  expect(() => inOrder(tasks, [{ label: 'twin' }, { label: 'twin' }])).toThrow(message);
});
