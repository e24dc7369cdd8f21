import { Ajv } from 'ajv';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { exampleOf } from '../../../src/models/schema/example.js';

const ajv = new Ajv({ strict: false });
const range = fc.tuple(fc.integer({ min: -9, max: 9 }), fc.integer({ min: 2, max: 9 }));

const { schema } = fc.letrec((self) => ({
  schema: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom({ type: 'boolean' }, { enum: ['a', 1] }, { const: 0 }, { type: ['null', 'string'] }, {}),
    range.map(([low, span]) => ({ type: 'integer', exclusiveMinimum: low, maximum: low + span, multipleOf: 2 })),
    range.map(([low, span]) => ({ type: 'number', exclusiveMinimum: low / 10, exclusiveMaximum: (low + span) / 10 })),
    range.map(([low, span]) => ({ type: 'string', minLength: low + 9, maxLength: low + 9 + span })),
    fc.tuple(self('schema'), fc.nat(4)).map(([items, n]) => ({ type: 'array', items, minItems: n, maxItems: n })),
    fc
      .tuple(self('schema'), self('schema'))
      .map(([a, b]) => ({ type: 'object', properties: { a, b }, required: ['a'] })),
    fc.tuple(self('schema'), self('schema')).map((anyOf) => ({ anyOf })),
  ),
}));

it('makes a value that its schema accepts', () => {
  fc.assert(
    fc.property(schema, (part) => {
      const whole = { type: 'object', properties: { part }, required: ['part'] };
      expect(ajv.validate(whole, exampleOf(whole))).toBe(true);
    }),
    { seed: 1, numRuns: 200 },
  );
});

it('ends on a schema that refers to itself', () => {
  const tree = { type: 'object', properties: { below: { type: 'array', items: { $ref: '#' } } }, required: ['below'] };
  expect(ajv.validate(tree, exampleOf(tree))).toBe(true);
});
