import { expect, it } from 'vitest';
import { describeIssues } from '../../../src/contract/tool.js';
import { normalize } from '../../../src/models/schema/normalize.js';
import { issuesOf } from '../../../src/models/schema/validate.js';

const problemOf = (schema, value) => describeIssues(issuesOf(normalize(schema), value));

it('names each field that is wrong, and says what it should be', () => {
  const row = { properties: { 'a/b é': { enum: ['x', 'y'] }, n: { type: ['integer', 'null'] } }, required: ['id'] };
  const schema = {
    properties: { rows: { items: { $ref: '#/$defs/row' } } },
    additionalProperties: false,
    $defs: { row },
  };
  expect(problemOf(schema, { rows: [{ 'a/b é': 'z', n: 1.5 }], more: 1 }).split('; ')).toEqual([
    'must not have "more"',
    'rows.0.id: is required',
    'rows.0.a/b é: must be one of ["x","y"]',
    'rows.0.n: must be integer or null',
  ]);
});

it.each([
  ['date-time', '2020-01-02T03:04:05+0200', '2020-01-02T03:04:05'],
  ['time', '03:04:05.5-02', '25:00:00Z'],
  ['iso-time', '03:04:05', '25:00:00'],
  ['iso-time', '03:04:05.5+02:00', '03:04'],
  ['iso-date-time', '2020-01-02T03:04:05.5', '2020-13-02T03:04:05'],
  ['iso-date-time', '2020-01-02 03:04:05-0200', '2020-01-02'],
  ['duration', 'P1DT1H5.5S', 'P1DT'],
  ['hostname', 'example.com.', 'a b'],
  ['uuid', 'urn:uuid:123e4567-e89b-12d3-a456-426614174000', '123'],
  ['byte', 'YQ==', 'YQ='],
  ['regex', 'a\\-b', '('],
  ['email', 'a@example.com', 'a'],
])('the format %s takes %s and not %s', (format, good, bad) => {
  expect([problemOf({ format }, good), problemOf({ format }, bad)]).toEqual(['', `must have the format "${format}"`]);
});

it.each([
  [{ type: 'integer', format: 'int32' }, 2 ** 31 - 1, 2 ** 31],
  [{ format: 'int32' }, -(2 ** 31), -(2 ** 31) - 1],
  [{ format: 'int32', maximum: 5 }, 5, 6],
  [{ type: 'number', format: 'int64' }, 2 ** 40, 1.5],
])('%j takes %d and not %d', (schema, good, bad) => {
  expect([problemOf(schema, good), problemOf(schema, bad)]).toEqual(['', expect.stringMatching(/./)]);
});
