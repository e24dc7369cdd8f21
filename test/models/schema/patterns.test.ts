import fc from 'fast-check';
import { expect, it } from 'vitest';
import { toUnicodePattern } from '../../../src/models/schema/patterns.js';

it.each([
  [String.raw`^[A-Z]+\-\d+\_\@$`, 'AB-1_@', 'AB1_@'],
  [String.raw`^[\w-.]+$`, 'a-b.c', 'a,b'],
  [String.raw`^[a\-z\_]$`, '-', 'b'],
  ['^{a}]$', '{a}]', 'a'],
  [String.raw`\A(?P<x>\d)(?P=x)\Z`, '11', '12'],
  ['(?i)^yes|[a-c]é$', 'BÉ', 'dé'],
  ['(?i)^[^a-c]$', 'D', 'B'],
  ['(?s)^a.b$', 'a\nb', 'ab'],
  ['(?m)^b$', 'a\nb', 'ab'],
  ['^[[:alpha:]_]++(?#digits)(?>[[:digit:]]{,2})$', 'a_12', 'a123'],
  [String.raw`^\pL\p{Greek}\x{1F600}$`, 'aβ😀', 'ab😀'],
])('%s matches %j and not %j', (pattern, hit, miss) => {
  const expression = RegExp(toUnicodePattern(pattern), 'u');
  expect([expression.test(hit), expression.test(miss)]).toEqual([true, false]);
});

it.each(['(', '[a', String.raw`\h`, '(?x) a'])('refuses %s', (pattern) => {
  expect(() => toUnicodePattern(pattern)).toThrow('not a regular expression');
});

it('a pattern that was written without the unicode flag matches what it did', () => {
  const atoms = String.raw`a \- \_ \. \: \d { } ] - [a\-_] [\d-a] [^\_-a] [-\]] (a|\-) .`.split(' ');
  const piece = fc.tuple(fc.constantFrom(...atoms), fc.constantFrom('', '*', '+?', '{2}')).map((each) => each.join(''));
  const text = fc.string({ unit: fc.constantFrom(...'a-_.:1{}]`'), maxLength: 3 });
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 3 }), text, (pieces, text) => {
      const pattern = pieces.join('');
      expect(text.match(RegExp(toUnicodePattern(pattern), 'u'))?.[0]).toBe(text.match(pattern)?.[0]);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

it('refuses a long class that is never closed without trying every way to read it', () => {
  expect(() => toUnicodePattern(`[${'\\d'.repeat(100)}`)).toThrow('not a regular expression');
});
