import { describe, expect, it } from 'vitest';
import { openTasks } from '../../../src/config/tasks.js';
import { project } from '../../support/cli.js';
import { xlsx } from '../../support/office.js';
import { collect } from '../../support/runtime.js';

async function read(content, name = 't.csv') {
  const notes = [];
  const options = { template: 'See {{name}}', onNote: (note) => notes.push(note) };
  const { tasks } = await openTasks(project().write(name, content), options);
  return { names: (await collect(tasks)).map(({ task }) => task.input.name), notes };
}

const CLEAN = 'name,note,amount\nAda,late,"1,120.50"\nBo,paid,80\n';

describe('a row of totals', () => {
  it.each([
    `${CLEAN}Total,,"1,200.50"\n`,
    `${CLEAN}\n,GRAND TOTAL:,$1200.5\n,,\n`,
    `${CLEAN}Total for 2024,,1200.50\n`,
    `${CLEAN}Total,2,\n`,
    'name;amount\nAda;1.120,50 €\nBo;(20,25 €)\nSumme;1.100,25 €\n',
    'name,share\nAda,33.33%\nBo,33.33%\nTotal,66.67%\n',
    ',name,amount\n0,Ada,5\n1,Bo,7\nTotal,,12\n',
    'name,note,amount\nAda,x,5\nNorth Total,,5\nBo,y,7\nSubtotal,,7\nTotal,,12\n',
  ])('is left out of %j, with a note', async (text) => {
    expect(await read(text)).toEqual({
      names: ['Ada', 'Bo'],
      notes: [expect.stringMatching(/t\.csv:[\d, ]+: A row of totals/)],
    });
  });

  it.each([12, { xml: '<c><f>SUM(B2:B3)</f><v>12</v></c>' }, { xml: '<c><f>SUBTOTAL(109,B2:B3)</f></c>' }])(
    'is left out of a workbook, where its sum is %j',
    async (sum) => {
      const cell = (value) => (typeof value === 'number' ? [value, 0] : value);
      const rows = [
        ['name', 'amount'],
        ['Ada', cell(5)],
        ['Bo', cell(7)],
        ['Total', cell(sum)],
      ];
      expect((await read(xlsx({ S: rows }), 't.xlsx')).names).toEqual(['Ada', 'Bo']);
    },
  );

  it.each(['Total,,999', 'Total,,', ',,1200.50', 'Yhteensä,,1200.50', 'Total,2 people,1200.50'])(
    'is named as the cause if the last row is %s',
    async (row) => {
      await expect(read(`${CLEAN}${row}\n`)).rejects.toThrow(/t\.csv:4: This last row looks like a row of totals/);
    },
  );

  it.each([
    'name\nsum\ntotal\n',
    'name,meaning\nsum,an amount\ntotal,all of it\n',
    'name,revenue\nShell,300\nTotal,200\nBP,250\n',
    'name,id\na,1\nb,2\nc,3\n',
    'name,note,amount\nAda,x,5\nBo,y,7\nTotal Recall,,9\n',
    'name,amount\nTotal,5\n',
  ])('is not seen in %j', async (text) => {
    const { names, notes } = await read(text);
    expect([names.length, notes]).toEqual([text.split('\n').length - 2, []]);
  });
});
