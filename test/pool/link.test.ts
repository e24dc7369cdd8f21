import { PassThrough } from 'node:stream';
import { expect, it, vi } from 'vitest';
import { Link } from '../../src/pool/link.js';

it('carries messages in order although together they are longer than a string can be', async () => {
  const received = [];
  await new Promise((resolve) => {
    const link = new Link(new PassThrough(), (number) => received.push(number) === 3 && resolve());
    // The real thing takes gigabytes.
    const toJSON = vi.fn(() => 1);
    toJSON.mockImplementationOnce(() => {
      throw new RangeError('Invalid string length');
    });
    for (const message of [{ toJSON }, 2, 3]) link.send(message);
  });
  expect(received).toEqual([1, 2, 3]);
});
