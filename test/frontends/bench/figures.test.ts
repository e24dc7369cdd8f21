import fc from 'fast-check';
import { expect, it } from 'vitest';
import { NO_USAGE } from '../../../src/contract/usage.js';
import { figuresOf, percentiles } from '../../../src/frontends/bench/figures.js';

it('gives as each percentile the least value that so many do not exceed', () => {
  const property = fc.property(fc.array(fc.nat(50), { minLength: 1, maxLength: 300, size: 'max' }), (values) => {
    for (const [rank, value] of Object.entries(percentiles(values))) {
      const needed = (Number(rank.slice(1)) * values.length) / 100;
      expect(values.filter((each) => each <= value).length).toBeGreaterThanOrEqual(needed);
      expect(values.filter((each) => each < value).length).toBeLessThan(needed);
    }
  });
  fc.assert(property, { seed: 1 });
});

it('gives no credit for failing fast', () => {
  const outcome = (stopReason, durationMs) => ({ stopReason, durationMs, queueMs: 0, usage: NO_USAGE });
  const outcomes = [outcome('error', 1), outcome('error', 1), outcome('completed', 900)];
  expect(figuresOf('a', outcomes, 1000)).toMatchObject({ perSecond: 1, latencyMs: { p50: 900 } });
  expect(figuresOf('a', outcomes.slice(0, 2), 2)).toMatchObject({ perSecond: 0, latencyMs: null });
});
