// Markdown, padded so that it also reads well in a terminal.
import { SCENARIOS } from '../scenarios/index.mjs';
import { median, valuesOf } from './median.mjs';

export const figure = (value) =>
  value.toLocaleString('en', Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

function withSpread(samples, field) {
  const values = valuesOf(samples, field).map(figure);
  if (values.length === 0) return '–';
  return figure(median(samples, field)) + (values[0] === values.at(-1) ? '' : ` (${values[0]}–${values.at(-1)})`);
}

function table(head, rows) {
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column].length)));
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}

/** A scenario's cases that have samples, in its own order. */
export function measuredCases(name, samples) {
  const { cases, children } = SCENARIOS[name];
  return cases(children, {}).filter(({ key }) => samples[key]);
}

export function casesTable(name, samples, shown = SCENARIOS[name].columns) {
  const columns = { children: 'children', ...shown };
  const rows = measuredCases(name, samples).map(({ key, title }) => [
    title,
    String(samples[key].length),
    ...Object.keys(columns).map((field) => withSpread(samples[key], field)),
  ]);
  return table(['', 'rounds', ...Object.values(columns)], rows);
}

export function targetsTable(scenarios) {
  const rows = Object.entries(SCENARIOS)
    .filter(([name]) => scenarios[name])
    .flatMap(([name, { targets }]) =>
      targets((key, field) => median(scenarios[name][key], field)).map(({ measure, value, unit, side, limit, met }) => {
        const target = side ? `${side} ${limit}${unit}` : '';
        if (!Number.isFinite(value)) return [name, measure, 'not measured', target, ''];
        return [name, measure, figure(value) + unit, target, side ? (met ? 'yes' : '**no**') : ''];
      }),
    );
  return table(['scenario', 'measure', 'result', 'target', 'met'], rows);
}
