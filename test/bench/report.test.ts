import { expect, it } from 'vitest';
import { merge } from '../../bench/report/merge.mjs';
import { targetsTable } from '../../bench/report/tables.mjs';

it('takes each case from the latest run that has it', () => {
  const run = (date, cpu) => ({ date, scenarios: { cpu } });
  const [oldest, older, latest] = [run('1', { a: [0] }), run('2', { a: [1], b: [1] }), run('3', { a: [2] })];
  expect(merge([latest, oldest, older])).toEqual({ scenarios: { cpu: { a: [2], b: [1] } }, sources: [older, latest] });
});

it('judges a target by the median', () => {
  const verdict = (...values) => targetsTable({ timeout: { offshoot: values.map((lateMs) => ({ lateMs })) } });
  expect(verdict(5, 9000, 7)).toMatch(/\| 7 ms .*\| yes/);
  expect(verdict(5, 9000, 1001)).toMatch(/\| 1,001 ms .*\| \*\*no/);
});

it('calls no target met while a peer is missing', () => {
  const table = targetsTable({ real: { offshoot: [{ cpuPerChild: 1 }], 'ai-sdk': [{ cpuPerChild: 100 }] } });
  expect(table).toMatch(/against the best peer's +\| not measured/);
  expect(table).not.toContain('yes');
});
