import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Allowance } from '../../src/scheduler/allowance.js';
import { Account } from '../../src/scheduler/ledger.js';
import { PastSteps } from '../../src/scheduler/past-steps.js';

const step = fc.record({
  child: fc.nat(3),
  input: fc.integer({ min: 1, max: 500 }),
  output: fc.nat(2000),
  delay: fc.nat(5),
});

it('never lets steps that keep to their reservations pass any cap above them, and leaks nothing', async () => {
  const property = fc.asyncProperty(
    fc.array(fc.integer({ min: 1, max: 20_000 }), { minLength: 5, maxLength: 5 }),
    fc.array(step, { maxLength: 60 }),
    async (limits, steps) => {
      const [run, ...own] = limits.map((limit) => new Allowance('tokens', limit, 0, { kind: 'child', id: '' }));
      const accounts = [[0], [0, 1], [0, 1, 2], [3]].map(
        (chain) => new Account([run, ...chain.map((index) => own[index])]),
      );
      const { signal } = new AbortController();
      await Promise.all(
        steps.map(async ({ child, input, output, delay }) => {
          const granted = await accounts[child].reserve(
            { inputTokens: input, outputLimit: 1000, likelyOutput: 1000 },
            { past: new PastSteps(), signal },
          );
          if (granted instanceof Allowance) return expect(granted.limit - granted.spent).toBeLessThan(input + 16);
          for (let tick = 0; tick < delay; tick++) await Promise.resolve();
          accounts[child].charge({ tokens: input + Math.min(output, granted.outputTokens), cost: 0 });
          granted.release();
        }),
      );
      for (const { spent, limit, reserved } of [run, ...own]) expect([spent <= limit, reserved]).toEqual([true, 0]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
