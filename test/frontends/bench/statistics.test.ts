import fc from 'fast-check';
import { expect, it } from 'vitest';
import { differ, intervalOf } from '../../../src/frontends/bench/statistics.js';

const passing = (passed, tasks) => Array.from({ length: tasks }, (_, n) => Number(n < passed));

it("gives Wilson's interval, which repeats that agree do not narrow", () => {
  for (const repeats of [1, 5])
    expect(intervalOf(passing(24, 30), repeats).map((each) => each.toFixed(3))).toEqual(['0.627', '0.905']);
  expect(intervalOf(passing(10, 10), 3)).toEqual([expect.closeTo(0.722), 1]);
  expect(intervalOf(Array(30).fill(0.8), 5)[0]).toBeGreaterThan(0.72);
});

it('holds the rate, between 0 and 1', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(4), { minLength: 1 }), (passes) => {
      const rate = passes.reduce((a, b) => a + b) / 4 / passes.length;
      const [low, high] = intervalOf(
        passes.map((count) => count / 4),
        4,
      );
      expect([0, low, rate, high, 1]).toEqual([0, low, rate, high, 1].toSorted((a, b) => a - b));
    }),
    { seed: 1 },
  );
});

it('tells two sides apart only by enough tasks on which they differ', () => {
  expect([30, 25, 24].map((passed) => differ(passing(30, 30), passing(passed, 30)))).toEqual([false, false, true]);
  const alternating = (first) => Array.from({ length: 5000 }, (_, n) => (n + first) % 2);
  expect([differ(alternating(0), alternating(1)), differ(passing(4000, 5000), alternating(0))]).toEqual([false, true]);
});
