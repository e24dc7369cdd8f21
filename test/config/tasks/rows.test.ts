// Holds our reader against csv-parse: it reads the same where that can, and exists for the cases where that cannot.
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { rowAt } from '../../../src/config/tasks/rows.js';
import { attempt } from '../../../src/util/errors.js';

function read(text, delimiter) {
  const rows = [];
  for (let at = 0; at < text.length; ) {
    const row = rowAt(text, at, { delimiter, quotesAreOptional: delimiter === '\t' }, true);
    rows.push(row.written);
    at = row.end;
  }
  return rows;
}

it('reads a well-formed table as csv-parse does', () => {
  const cell = fc.string({ unit: fc.constantFrom('a', 'é', ' ', ',', ';', '\t', '"', '\n') });
  const rows = fc.array(fc.tuple(cell, cell, cell), { minLength: 1 });
  fc.assert(
    fc.property(rows, fc.constantFrom(',', ';', '\t'), (cells, delimiter) => {
      const write = (text) =>
        /["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
      const text = cells.map((row) => row.map(write).join(delimiter)).join('\n');
      expect(read(text, delimiter)).toEqual(parse(text, { delimiter }));
    }),
    { seed: 1, numRuns: 500 },
  );
});

const SWITCHES = [{ relax_quotes: true }, { ltrim: true }, { rtrim: true }, { quote: false }, { escape: null }];
const EVERY_SETTING = SWITCHES.reduce((all, one) => all.flatMap((each) => [each, { ...each, ...one }]), [{}]);

it.each([
  ['a TSV cell that only begins with a quote', '\t', '1\t"Never mind\n2\t"two\nlines"', ['"Never mind', 'two\nlines']],
  ['a space before a quote, and space that --join must keep', ',', '1, "a, b"\n2,  indented', ['a, b', '  indented']],
])('reads %s, which no setting of csv-parse does', (_, delimiter, text, cells) => {
  const rows = cells.map((cell, index) => [`${index + 1}`, cell]);
  expect(read(text, delimiter)).toEqual(rows);
  const theirs = EVERY_SETTING.map((setting) => attempt(() => parse(text, { delimiter, ...setting })));
  expect(theirs).not.toContainEqual(rows);
});
