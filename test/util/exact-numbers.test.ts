import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inexactIn } from '../../src/util/exact-numbers.js';
import { call, provider, setUp } from '../support/runtime.js';

test('a whole number passes only if it is safe, and always inside a string', () => {
  const property = fc.property(fc.bigInt({ min: -(2n ** 56n), max: 2n ** 56n }), fc.string(), (id, text) => {
    expect(Boolean(inexactIn(`{"a":${JSON.stringify(text)},"id":[${id}]}`))).toBe(!Number.isSafeInteger(Number(id)));
    expect(
      inexactIn(JSON.stringify({ text: `${text}":${id},`, small: 0.1234567890123456, large: 6.02e23 })),
    ).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});

const ID = '1734567890123456789';
const outputSchema = { type: 'object', properties: { id: { type: ['integer', 'string'] } } };

test.each([
  ['a call', (json) => call('structured_output', json)],
  ['text', (json) => json],
])('a long id in %s is sent back, and kept once it is a string', async (_, answer) => {
  const { run } = await setUp(({ raw }) => answer(raw.includes('as a string') ? `{"id":"${ID}"}` : `{"id":${ID}}`));
  expect(await run({ prompt: 'Which?', outputSchema })).toMatchObject({ structured: { id: ID } });
});

test('an id that an agent has rounded is refused', async () => {
  const { run, runtime } = await setUp(() => '');
  const start = async () => ({ structured: { id: Number(ID) } });
  runtime.registerProvider(provider('agent', start, { capabilities: { outputSchema: true } }));
  expect(await run({ prompt: 'Which?', provider: 'agent', outputSchema })).toMatchObject({
    stopReason: 'error',
    diagnostic: expect.stringContaining('too long to keep exactly'),
  });
});
