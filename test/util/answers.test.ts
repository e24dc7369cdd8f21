import { expect, it } from 'vitest';
import { differences } from '../../src/util/answers.js';

const isRight = (expected, answer) => differences(expected, answer).length === 0;

it.each([
  ['Paris', ' **paris**.\n', true],
  ['2.5', '2.50', true],
  ['10', '10.0', true],
  ['{"a":1,"b":2}', '```json\n{ "b": 2, "a": 1 }\n```', true],
  ['1', '10', false],
  ['4', '-4', false],
  ['yes', 'Not yes', false],
  ['12345678901234567890', '12345678901234567891', false],
])('%j is %j: %s', (expected, output, right) => {
  expect(isRight(expected, { output, structured: null })).toBe(right);
});

it('structured output is right as a whole, or by its only field', () => {
  const right = (expected, structured) => isRight(expected, { output: '7', structured });
  expect([right('7', { n: 7 }), right('{"n":7}', { n: 7 }), right('7', { n: 8, other: 7 })]).toEqual([
    true,
    true,
    false,
  ]);
});
