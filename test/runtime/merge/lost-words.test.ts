import fc from 'fast-check';
import { expect, it } from 'vitest';
import { losesAHunk } from '../../../src/runtime/merge/lost-words.js';

const loses = (base, side, other, result) =>
  losesAHunk([{ removed: base, added: side }], { base, side, other, result });

it.each([
  ['two names joined in one line', 'use {a}', 'use {a, b}', 'use {a, c}', 'use {a, b, c}', false],
  ['one side kept, with a comment', 'use {a}', 'use {a, b}', 'use {a, c}', 'use {a, c} // merged', true],
  ['a side that already has the change', 'a', 'a\nb', 'a\nb\nc', 'a\nb\nc', false],
  ['a deletion that was undone', 'a b', 'a', 'a b c', 'a b c', true],
  ['a deletion that was kept', 'a b', 'a', 'a b c', 'a c', false],
  ['a value that the file has elsewhere', 'x=1 y=2', 'x=2 y=2', 'x=3 y=2', 'x=3 y=2', true],
  ['a new order that was undone', 'a b', 'b a', 'a b c', 'a b c', true],
  ['the base put back', 'a', 'b', 'c', 'a', true],
])('%s', (_, base, side, other, result, isLost) => {
  expect(loses(base, side, other, result)).toBe(isLost);
});

it('two additions are kept by any order of both, and lost by keeping one', () => {
  const text = fc
    .array(fc.constantFrom('a', 'b', 'c', '(', ';', '\n'), { maxLength: 8 })
    .map((words) => words.join(' '));
  const property = fc.property(text, text, text, (base, ours, theirs) => {
    const [added, others] = [`${ours} mine`, `${theirs} yours`];
    const versions = { base, side: `${base}\n${added}`, other: `${base}\n${others}` };
    const isLostIn = (result) => losesAHunk([{ removed: '', added }], { ...versions, result });
    const results = [`${base}\n${added}\n${others}`, `${base}\n${others} ${added}`, versions.other, base];
    expect(results.map(isLostIn)).toEqual([false, false, true, true]);
  });
  fc.assert(property, { seed: 1 });
});
