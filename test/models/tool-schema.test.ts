import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { offeredTool } from '../../src/models/corrections/tools.js';
import { outline, sendableSchema } from '../../src/models/tool-schema.js';

const offered = (parameters) => offeredTool({ name: 't', description: 'Does it.', parameters }, new Set());
const text = { type: 'string' };
const plain = { type: 'object', properties: { a: text }, required: ['a'], additionalProperties: false };
const kind = (name: string, more: object) => ({
  properties: { kind: { const: name }, ...more },
  required: ['kind', ...Object.keys(more)],
});

test.each([
  ['a plain object stays', plain, plain],
  ['an empty schema takes any object', {}, { type: 'object', properties: {}, additionalProperties: true }],
  ['a root $ref is inlined', { $ref: '#/$defs/a%20b', $defs: { 'a b': plain } }, plain],
  [
    'alternatives are joined',
    { oneOf: [kind('x', { a: text }), kind('y', {}), text] },
    {
      type: 'object',
      description: expect.stringContaining('oneOf'),
      properties: { kind: { anyOf: [{ const: 'x' }, { const: 'y' }] }, a: text },
      required: ['kind'],
    },
  ],
  [
    'parts are joined',
    { properties: { a: {} }, allOf: [plain, { required: ['b'] }] },
    { ...plain, properties: { a: { allOf: [{}, text] } }, required: ['a', 'b'] },
  ],
  [
    'lists, tuples and `true` are repaired, and a property is not taken for a keyword',
    { properties: { items: { type: ['array', 'null'] }, required: true, pair: { items: [text] } } },
    {
      type: 'object',
      properties: {
        items: { type: ['array', 'null'], items: {} },
        required: {},
        pair: { prefixItems: [text] },
      },
    },
  ],
])('%s', (_, schema, sent) => {
  expect(sendableSchema(schema)).toEqual(sent);
});

test('a cycle ends', () => {
  const schema = { $ref: '#/$defs/a', $defs: { a: { allOf: [{ $ref: '#/$defs/a' }, plain] } } };
  expect(sendableSchema(schema)?.properties).toEqual({ a: text });
});

test('any JSON gives an object with properties and no condition at its root', () => {
  const keyword = fc.constantFrom('$ref', 'allOf', 'anyOf', 'oneOf', 'properties', 'required', 'items', 'type', 'not');
  const { schema } = fc.letrec((tie) => ({
    value: fc.oneof(
      { depthSize: 'small' },
      fc.constantFrom(null, true, 1, 'object', 'array', '#/allOf/0', '#/%'),
      tie('schema'),
      fc.array(tie('value'), { maxLength: 3 }),
    ),
    schema: fc.dictionary(keyword, tie('value'), { maxKeys: 4 }),
  }));
  fc.assert(
    fc.property(schema, (given) => {
      const sent = offered(given).parameters;
      for (const each of [sent, outline(sent)]) {
        expect(each).toMatchObject({ type: 'object', properties: {} });
        expect(Object.keys(each).join()).not.toMatch(/\$ref|Of|not/);
      }
    }),
    { seed: 4, numRuns: 500 },
  );
});

test('what fits the original fits what is sent, and its outline', () => {
  const ajv = new Ajv2020({ strict: false, validateSchema: false });
  const name = fc.constantFrom('a', 'b', 'c');
  const leaf = fc.constantFrom(text, { type: 'integer' }, { enum: ['x', 1] }, { type: 'array' });
  const closed = fc.record({
    properties: fc.dictionary(name, leaf),
    required: fc.uniqueArray(name, { maxLength: 1 }),
    additionalProperties: fc.constant(false),
  });
  const schema = fc.dictionary(
    fc.constantFrom('allOf', 'anyOf', 'oneOf'),
    fc.array(closed, { minLength: 1, maxLength: 3 }),
    { minKeys: 1, maxKeys: 1 },
  );
  const values = fc.array(fc.dictionary(name, fc.constantFrom('x', 1, []), { maxKeys: 2 }), { minLength: 10 });
  let checked = 0;
  fc.assert(
    fc.property(schema, values, (given, tried) => {
      const sent = offered(given).parameters;
      for (const value of tried.filter((each) => ajv.validate(given, each))) {
        checked++;
        expect([ajv.validate(sent, value), ajv.validate(outline(sent), value)]).toEqual([true, true]);
      }
    }),
    { seed: 5 },
  );
  expect(checked).toBeGreaterThan(50);
});

test("a root's conditions go in the tool's description, once", () => {
  const { description, parameters } = offered({ oneOf: [kind('x', {}), kind('y', {})] });
  expect(description).toMatch(/^Does it\.\n\n.*"oneOf"/);
  expect(parameters).not.toHaveProperty('description');
});

test('a schema that cannot be read is offered in outline, and in full in the description', () => {
  const { description, parameters } = offered({ properties: { a: text, b: { $ref: 'other.json' } } });
  expect(parameters).toEqual({ type: 'object', properties: { a: text, b: {} }, required: [] });
  expect(description).toContain('other.json');
});
