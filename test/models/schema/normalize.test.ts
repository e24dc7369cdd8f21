import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { flatten } from '../../../src/models/schema/flatten.js';
import { normalize } from '../../../src/models/schema/normalize.js';
import { describesObject } from '../../../src/models/schema/types.js';
import { issuesOf } from '../../../src/models/schema/validate.js';

const text = { type: 'string' };
const draft = (number) => `http://json-schema.org/draft-0${number}/schema#`;
const part = (ref) => ({ type: 'object', properties: { name: text, parts: { type: 'array', items: ref } } });
const tree = (name) => ({ name: 'a', parts: [{ parts: [{ name }] }] });
const withA = (a, more = {}) => ({ type: 'object', properties: { a }, ...more });
const kind = (name, more) => ({ properties: { kind: { const: name }, ...more }, required: ['kind'] });
const ZodPart = z.object({
  name: z.string().optional(),
  get parts() {
    return z.array(ZodPart).optional();
  },
});

/** Each has a schema, a value that matches it, and values that do not. */
const CASES = {
  "pydantic's recursive model": [{ $ref: '#/$defs/P', $defs: { P: part({ $ref: '#/$defs/P' }) } }, tree('b'), tree(1)],
  "pydantic 1's root allOf": [
    { allOf: [{ $ref: '#/definitions/P' }], definitions: { P: part({ $ref: '#/definitions/P' }) } },
    tree('b'),
    tree(1),
  ],
  "pydantic's tagged union": [
    {
      oneOf: [{ $ref: '#/$defs/Cat' }, { $ref: '#/$defs/Dog' }],
      discriminator: { propertyName: 'kind' },
      $defs: { Cat: kind('cat', { lives: { type: 'integer' } }), Dog: kind('dog', { name: text }) },
    },
    { kind: 'cat', lives: 9 },
    { kind: 'cat', lives: 'nine' },
    { kind: 'fish' },
  ],
  "zod's recursive object": [z.toJSONSchema(ZodPart), tree('b'), tree(1)],
  "zod's nullable object": [z.toJSONSchema(ZodPart.nullable()), tree('b'), tree(1)],
  "zod's intersection": [
    z.toJSONSchema(z.intersection(z.looseObject({ a: z.string() }), z.looseObject({ b: z.number() }))),
    { a: '', b: 1 },
    { a: '' },
  ],
  "typescript-json-schema's generic names": [
    {
      $schema: draft(7),
      $ref: '#/definitions/Page%3Cstring%3E',
      definitions: { 'Page<string>': withA({ $ref: '#/definitions/{[k]:a~1b}' }), '{[k]:a/b}': text },
    },
    { a: '' },
    { a: 1 },
  ],
  'definitions whose names come out alike': [
    {
      properties: { a: { $ref: '#/definitions/x-y' }, b: { $ref: '#/$defs/x.y' } },
      definitions: { 'x-y': text },
      $defs: { 'x.y': { type: 'number' } },
    },
    { a: '', b: 1 },
    { a: 1 },
    { b: '' },
  ],
  "OpenAPI's components and nullable": [
    {
      $ref: '#/components/schemas/A',
      components: { schemas: { A: withA({ $ref: '#/components/schemas/B' }), B: { ...text, nullable: true } } },
    },
    { a: null },
    { a: 1 },
  ],
  'a root of several types that refers to itself': [
    { type: ['object', 'string'], properties: { a: { $ref: '#' } } },
    { a: { a: 'leaf' } },
    { a: { a: 1 } },
  ],
  'a reference into a property': [{ properties: { a: text, b: { $ref: '#/properties/a' } } }, { b: '' }, { b: 1 }],
  'draft-04 ids and bounds': [
    {
      $schema: draft(4),
      id: 'urn:example:a',
      properties: { a: { $ref: '#positive' }, id: text },
      definitions: { b: { id: '#positive', minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: false } },
    },
    { a: 1, id: '' },
    { a: 0 },
    { id: 1 },
  ],
  'bundled schemas with ids': [
    withA(
      { $ref: 'b.json' },
      {
        $id: 'https://example.com/a.json',
        $defs: { c: false, b: { $id: 'b.json', $ref: '#/$defs/c', $defs: { c: text } } },
      },
    ),
    { a: '' },
    { a: 1 },
  ],
  'an id on every property': [withA({ $id: '/a', $ref: '#/$defs/b' }, { $defs: { b: text } }), { a: '' }, { a: 1 }],
  'draft-03 required': [withA({ ...text, required: true }), { a: '' }, {}],
  'a draft-07 tuple': [withA({ items: [text], additionalItems: false }), { a: [''] }, { a: [1] }, { a: ['', ''] }],
  'draft-07 dependencies': [
    withA(text, { dependencies: { a: ['b'], b: { required: ['c'] } } }),
    { a: '', b: 1, c: 1 },
    { a: '' },
    { b: 1 },
  ],
  'a newer keyword under draft-07': [
    withA(text, { $schema: draft(7), unevaluatedProperties: false }),
    { b: 1 },
    { a: 1 },
  ],
  $recursiveRef: [{ $recursiveAnchor: true, ...part({ $recursiveRef: '#' }) }, tree('b'), tree(1)],
  'a $dynamicRef that the root overrides': [
    {
      $dynamicAnchor: 'node',
      $ref: 'part',
      required: ['parts'],
      $defs: { part: { $id: 'part', $dynamicAnchor: 'node', ...part({ $dynamicRef: '#node' }) } },
    },
    { parts: [{ parts: [] }] },
    { parts: [{}] },
  ],
  'a reference to the meta-schema': [withA({ $ref: draft(7) }), { a: text }, { a: 1 }],
  'a remote reference that nothing uses': [withA(text, { $defs: { b: { $ref: 'b.json' } } }), { a: '' }, { a: 1 }],
  'loose keywords': [
    withA({ type: 'STRING', format: 'colour', enum: ['x', 'x'], deprecated: 'use b', maxLength: null }),
    { a: 'x' },
    { a: 'y' },
  ],
  'patterns without the unicode flag': [
    withA({ pattern: '^\\d\\-\\d$' }, { patternProperties: { '^x\\_': text } }),
    { a: '1-2', x_a: '' },
    { a: '12' },
    { x_a: 1 },
  ],
};

describe.each(Object.entries(CASES))('%s', (_, [written, valid, ...invalid]) => {
  it('loads, and tells values apart', () => {
    const before = structuredClone(written);
    const schema = normalize(written);
    expect(describesObject(schema)).toBe(true);
    expect(issuesOf(schema, valid)).toEqual([]);
    for (const value of invalid) expect(issuesOf(schema, value)).not.toEqual([]);
    expect(written).toEqual(before);
  });

  it('is shown as a plain object schema that another validator takes', () => {
    const shown = flatten(normalize(written));
    expect(shown).toMatchObject({ type: 'object', properties: expect.any(Object) });
    expect(Object.keys(shown).filter((keyword) => /Of$|^\$ref$/.test(keyword))).toEqual([]);
    expect(new Ajv2020({ strict: false, logger: false }).validate(shown, valid)).toBe(true);
  });
});

it('shows a plain schema as it was written', () => {
  const written = withA({ ...text, description: 'A', 'x-order': 1 }, { required: ['a'], additionalProperties: false });
  expect(JSON.stringify(flatten(normalize(written)))).toBe(JSON.stringify(written));
});

it("tells of a root's alternatives in its description, and keeps the definitions that they name", () => {
  const { description, required, $defs } = flatten(normalize(CASES["pydantic's tagged union"][0]));
  expect(description).toBe('It must also match: {"oneOf":[{"$ref":"#/$defs/Cat"},{"$ref":"#/$defs/Dog"}]}');
  expect([required, Object.keys($defs)]).toEqual([['kind'], ['Cat', 'Dog']]);
});
