import { expect, test } from 'vitest';
import { extended } from '../../src/util/objects.js';

test('a key named __proto__ stays a key, and lends no fields', () => {
  const whole = extended({ a: 1, b: 2 }, JSON.parse('{"a":3,"__proto__":{"tokens":5}}'));
  expect(JSON.stringify(whole)).toBe('{"a":3,"b":2,"__proto__":{"tokens":5}}');
  expect(whole.tokens).toBeUndefined();
});
