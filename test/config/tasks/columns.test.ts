import { expect, it } from 'vitest';
import { taskOfRow } from '../../../src/config/tasks/columns.js';

it.each([{ effort: '3 days' }, { Effort: '5' }, { reasoning_effort: 'high' }, { efforts: 'many' }])(
  'the column %j is only data',
  (column) => {
    const row = { prompt: 'a', ...column };
    expect(taskOfRow(row)).toEqual({ prompt: 'a', input: row });
  },
);

it('an effort column that names a level sets it, and still comes back', () => {
  const row = { prompt: 'a', Effort: 'High' };
  expect(taskOfRow(row)).toEqual({ prompt: 'a', effort: 'High', input: row });
});
