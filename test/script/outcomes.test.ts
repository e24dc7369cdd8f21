import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Outcomes } from '../../src/script/outcomes.js';

it('gives the earliest first, and of equals the one that was added first', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(5)), (times) => {
      const outcomes = new Outcomes();
      for (const [call, at] of times.entries()) outcomes.add(call, { at });
      expect(times.map(() => outcomes.takeEarliest().call)).toEqual(
        [...times.keys()].sort((a, b) => times[a] - times[b]),
      );
    }),
    { seed: 1 },
  );
});
