import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onLines } from '../../src/util/lines.js';

test('lines come out the same however the text is chunked, and none is longer than the limit', () => {
  const chunk = fc.string({ unit: fc.constantFrom('a', 'b', '\n') });
  fc.assert(
    fc.property(fc.array(chunk), (chunks) => {
      const lines: [string, boolean][] = [];
      const stream = new PassThrough();
      const endLine = onLines(stream, (...line) => lines.push(line), 4);
      for (const text of chunks) stream.emit('data', text);
      endLine();
      const whole = chunks.join('').split('\n').filter(Boolean);
      expect(lines).toEqual(whole.map((line) => [line.slice(0, 4), line.length > 4]));
    }),
    { seed: 5 },
  );
});
