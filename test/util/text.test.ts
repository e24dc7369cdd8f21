import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createRedactor } from '../../src/util/text.js';

const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b', '-'), minLength, maxLength });

test('text that is redacted piece by piece, as far as it is settled, reads as if it were redacted whole', () => {
  fc.assert(
    fc.property(fc.array(word(2, 5), { maxLength: 3 }), fc.array(word(0, 6)), (secrets, chunks) => {
      const redact = createRedactor(secrets.sort((a, b) => b.length - a.length));
      let [shown, held] = ['', ''];
      for (const chunk of chunks) {
        const end = redact.settled(held + chunk);
        [shown, held] = [shown + redact((held + chunk).slice(0, end)), (held + chunk).slice(end)];
      }
      expect(shown + redact(held)).toBe(redact(chunks.join('')));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('text that was cut off loses the start of a secret, but not an ordinary ending', () => {
  const { cutOff } = createRedactor(['sk-very-secret-value']);
  expect(['It is sk-very-sec', 'It is', 'A desk-'].map(cutOff)).toEqual(['It is [redacted]', 'It is', 'A desk-']);
});
