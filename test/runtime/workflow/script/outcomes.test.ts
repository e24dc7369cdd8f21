import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Outcomes } from '../../../../src/runtime/workflow/script/outcomes.js';

it('gives the earliest first, and of equals the one that was added first, however much of each offer is taken', () => {
  const size = fc.integer({ min: 1, max: 4 });
  fc.assert(
    fc.property(fc.array(fc.nat(5)), size, size, (times, offered, most) => {
      const outcomes = new Outcomes();
      for (const [call, at] of times.entries()) outcomes.add(call, { at });
      const order = [];
      while (outcomes.size > 0) {
        const taken = outcomes.offer(offered).slice(0, most);
        order.push(...taken.map(({ call }) => call));
        outcomes.taken(taken.length);
      }
      expect(order).toEqual([...times.keys()].sort((a, b) => times[a] - times[b]));
    }),
    { seed: 1 },
  );
});
