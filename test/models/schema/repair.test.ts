import fc from 'fast-check';
import { expect, it } from 'vitest';
import { normalize } from '../../../src/models/schema/normalize.js';
import { repair } from '../../../src/models/schema/repair.js';
import { matches } from '../../../src/models/schema/validate.js';

const [text, number] = [{ type: 'string' }, { type: 'number' }];
const list = (items) => ({ type: 'array', items });
const object = (properties, required = []) => ({ type: 'object', properties, required });

it.each([
  [list(text), '["a", "1"]', ['a', '1']],
  [list(object({ n: number })), '[{"n": "1.5"}]', [{ n: 1.5 }]],
  [{ type: 'boolean' }, 'False', false],
  [{ enum: [1, 2] }, '2', 2],
  [{ anyOf: [number, { type: 'null' }] }, '3', 3],
  [{ prefixItems: [text, number] }, ['1', '1'], ['1', 1]],
  [
    { patternProperties: { '^s': text }, additionalProperties: number },
    { s: '1', n: '1' },
    { s: '1', n: 1 },
  ],
  [{ allOf: [{ $ref: '#/$defs/a' }], $defs: { a: object({ n: number }) } }, '{"n": "1"}', { n: 1 }],
  [object({ n: number, s: text, e: { enum: ['a'] }, t: text }), { n: '', s: null, e: '', t: '' }, { t: '' }],
  [{ oneOf: [object({ n: number }, ['n']), object({ s: text }, ['s'])] }, { n: '1' }, { n: 1 }],
  [{ if: { required: ['a'] }, else: object({ n: number }) }, { n: '1' }, { n: 1 }],
])('under %j, %j becomes %j', (schema, sent, repaired) => {
  expect(repair(normalize(schema), sent)).toEqual(repaired);
});

it.each([
  ['a string where one is allowed', { type: ['string', 'number'], minLength: 2 }, '1'],
  ['a number with leading zeros', number, '007'],
  ['a number that would lose digits', number, '12345678901234567890'],
  ['JSON of another type', list(number), '1'],
  ['a number where a string belongs', text, 1],
  ['a required blank', object({ n: number }, ['n']), { n: '' }],
  ['a blank in a map', { additionalProperties: number }, { n: null }],
  [
    'a value with two readings',
    { anyOf: [object({ a: number, b: text }), object({ a: text, b: number })] },
    { a: '1', b: '2' },
  ],
])('leaves %s alone', (_, schema, sent) => {
  expect(repair(normalize(schema), sent)).toBe(sent);
});

it('takes any optional blank as unset for our own tools', () => {
  const schema = normalize(object({ a: text, b: text, c: object({ n: number }) }, ['a']));
  expect(repair(schema, { a: '', b: '', c: { n: null } }, { blankIsUnset: true })).toEqual({ a: '' });
});

const key = fc.constantFrom('a', 'b');
const { schema, value } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom({}, text, number, { type: ['boolean', 'null'] }, { minLength: 1 }, { enum: ['1', 1] }),
    fc.record({ items: tie('schema') }),
    fc.record({ properties: fc.dictionary(key, tie('schema')), required: fc.subarray(['a']) }),
    fc.dictionary(fc.constantFrom('anyOf', 'oneOf', 'allOf'), fc.array(tie('schema'), { minLength: 1, maxLength: 2 })),
    fc.dictionary(fc.constantFrom('not', 'if', 'then', 'else', 'additionalProperties'), tie('schema')),
  ),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom('', null, '1', 1, 'true', true, '[]', '{"a":"1"}', 'null'),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(key, tie('value')),
  ),
}));

it('never changes a valid value', () => {
  fc.assert(
    fc.property(schema, value, (written, sent) => {
      const root = normalize(written);
      fc.pre(matches(root, root, sent));
      expect(repair(root, sent)).toBe(sent);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

it('gets back a value whose parts were each sent as JSON text', () => {
  const root = normalize(object({ n: number, flags: list({ type: 'boolean' }), inner: object({ s: text }) }));
  const meant = fc.record({ n: fc.integer(), flags: fc.array(fc.boolean()), inner: fc.record({ s: fc.json() }) });
  fc.assert(
    fc.property(meant, (value) => {
      const sent = Object.fromEntries(Object.entries(value).map(([name, part]) => [name, JSON.stringify(part)]));
      expect(repair(root, JSON.stringify(sent))).toEqual(value);
    }),
    { seed: 1 },
  );
});
