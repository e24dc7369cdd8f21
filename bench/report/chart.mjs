import { median } from './median.mjs';
import { figure, measuredCases } from './tables.mjs';

const PANELS = [
  { field: 'cpuPerChild', title: 'CPU ms a child', hint: 'less is better', x: 250 },
  { field: 'perSecond', title: 'Children a second', hint: 'more is better', x: 560 },
];
const [WIDTH, TOP, ROW, BAR] = [870, 52, 30, 235];

// The chart brings its own background, since a page's theme need not be the system's.
const STYLE = `
  text { font: 13px system-ui, sans-serif; fill: #1a1e24 }
  .page { fill: #fff } .bar { fill: #a9b1bc } .hint { fill: #636c79; font-weight: 400 }
  .ours .bar { fill: #17905f } .ours text, .title { font-weight: 600 }
  @media (prefers-color-scheme: dark) {
    text { fill: #e3e7ed }
    .page { fill: #0d1117 } .bar { fill: #56606e } .hint { fill: #8d97a5 } .ours .bar { fill: #35b985 }
  }`;

/** The `real` scenario's medians, cheapest first. */
export function chartOf(samples) {
  const rows = measuredCases('real', samples)
    .filter(({ key }) => key !== 'offshoot-cli')
    .map(({ key, title }) => ({ key, title, value: (field) => median(samples[key], field) }))
    .sort((a, b) => a.value('cpuPerChild') - b.value('cpuPerChild'));
  const height = TOP + rows.length * ROW + 12;

  function bar({ field, x }, { value }) {
    const width = Math.max(1, (BAR * value(field)) / Math.max(...rows.map((row) => row.value(field))));
    return `<rect class="bar" x="${x}" width="${width.toFixed(1)}" height="18" rx="3"/><text x="${(x + width + 7).toFixed(1)}" y="14">${figure(value(field))}</text>`;
  }
  const heads = PANELS.map(
    ({ title, hint, x }) => `<text class="title" x="${x}" y="32">${title} <tspan class="hint">· ${hint}</tspan></text>`,
  );
  const lines = rows.map(
    (row, index) =>
      `<g${row.key === 'offshoot' ? ' class="ours"' : ''} transform="translate(0 ${TOP + index * ROW})"><text x="238" y="14" text-anchor="end">${row.title}</text>${PANELS.map((panel) => bar(panel, row)).join('')}</g>`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" height="${height}" role="img">
<title>CPU a child and children a second, for Offshoot and its peers</title>
<style>${STYLE}
</style>
<rect class="page" width="${WIDTH}" height="${height}" rx="8"/>
${[...heads, ...lines].join('\n')}
</svg>
`;
}
