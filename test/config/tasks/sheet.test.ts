import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadTasks } from '../../../src/config/load-tasks.js';
import { xlsx } from '../../support/office.js';
import { collect, temporaryFolder } from '../../support/runtime.js';

function rowsOf(content, options = {}, name = 't.xlsx') {
  const file = join(temporaryFolder(), name);
  writeFileSync(file, content);
  return collect(loadTasks(file, { prompt: 'See {{a}}', ...options })).then((tasks) => tasks.map(({ input }) => input));
}

test.each([
  [[45366, 14], '2024-03-15'],
  [[45366.5, 22], '2024-03-15 12:00'],
  [[45366, 'dd.mm.yyyy'], '15.03.2024'],
  [[45366, 15], '15-Mar-24'],
  [[1.5, '[h]:mm'], '36:00'],
  [[-1234.5, '"$"#,##0.00_);("$"#,##0.00)'], '($1,234.50)'],
  [[0.125, 10], '12.50%'],
  [[501, '00000'], '00501'],
  [['0.30000000000000004', 0], '0.3'],
  [['1E-7', 0], '0.0000001'],
  [['1734567890123456789', 0], '1734567890123456789'],
  [['1734567890123456789', 1], '1734567890123456789'],
  [{ xml: '<c t="b"><v>1</v></c>' }, 'TRUE'],
  [{ xml: '<c t="e"><v>#N/A</v></c>' }, '#N/A'],
  [{ xml: '<c><f>1+1</f><v>2</v></c>' }, '2'],
  [
    { xml: '<c t="inlineStr"><is><r><t>東</t></r><r><t>京_x000D_\nb</t></r><rPh><t>トウ</t></rPh></is></c>' },
    '東京\nb',
  ],
  ["'=kept", "'=kept"],
])('the cell %j reads as %j', async (cell, a) => {
  expect(await rowsOf(xlsx({ S: [['a'], [cell]] }))).toEqual([{ a }]);
});

test("a Mac's dates count from 1904, and its times do not", async () => {
  const book = xlsx({ S: [['a'], [[43904, 14]], [[1.5, '[h]:mm']]] }, 'date1904="1"');
  expect(await rowsOf(book)).toEqual([{ a: '2024-03-15' }, { a: '36:00' }]);
});

test('a sheet with a title, a margin and gaps reads as its CSV does', async () => {
  const _ = undefined;
  const book = xlsx({
    S: [['Report'], [], [_, 'A ', 'b'], [_, ' x ', ' y, z '], [], [_, _, '1'], [_, 'A ', 'b'], [_, 'w']],
  });
  const csv = 'Report,,\n,,\n,A ,b\n, x ," y, z "\n,,\n,,1\n,A ,b\n,w,\n';
  expect(await rowsOf(book)).toEqual(await rowsOf(csv, {}, 't.csv'));
  expect(await rowsOf(book)).toHaveLength(3);
});

test('the first sheet with the columns is read, unless one is named', async () => {
  const book = xlsx({ '.old': [['a'], ['0']], Cover: [['Hello']], Jan: [['a'], ['1']], Feb: [['a'], ['2']] });
  expect(await rowsOf(book)).toEqual([{ a: '1' }]);
  for (const sheet of ['feb', '3']) expect(await rowsOf(book, { sheet })).toEqual([{ a: '2' }]);
  await expect(rowsOf(book, { sheet: 'March' })).rejects.toThrow('Jan, Feb');
});

test.each([
  [xlsx({ S: [['a'], [], [{ xml: '<c><f>B1</f><v/></c>' }]] }), 't.xlsx:3: The formula in "a" has no value'],
  [xlsx({ S: [['x', 'y']] }), 'column "a"'],
  [xlsx({ S: [] }), 'no task'],
  ['a\n1\n', 'is not an .xlsx workbook'],
])('a workbook that would be misread is refused: %#', async (content, cause) => {
  await expect(rowsOf(content)).rejects.toThrow(cause);
});
