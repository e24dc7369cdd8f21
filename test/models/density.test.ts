import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { densityOf } from '../../src/models/density.js';

const base64 = createHash('shake256', { outputLength: 30_000 }).digest('base64');
const prose = 'It is a truth, universally acknowledged, that tests want words. '.repeat(625);

it.each([
  ['prose', prose, 1, 1],
  ['code', readFileSync(new URL(import.meta.url), 'utf8'), 1, 1.4],
  ['Chinese', '上限必须守住，钱要花在完成的任务上。'.repeat(100), 1.3, 1.7],
  ['base64', base64, 2.8, 4],
  ['half of each', prose + base64, 1.8, 2.5],
  ['nothing', '', 1, 1],
])('the density of %s', (_, text, least, most) => {
  expect(densityOf(text)).toSatisfy((density) => density >= least && density <= most);
});
