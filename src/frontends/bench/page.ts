// One file with no script, which loads nothing.
import { formatDuration } from '../../contract/budget.js';
import { tokensOf } from '../../contract/usage.js';
import type { Figures, Outcome, Report, Side } from './figures.js';
import { type Html, html } from './html.js';
import { plot } from './plot.js';
import { isScored } from './score.js';
import { STYLE } from './style.js';
import { caveatOf, completedOf, costText, NONE, rateText, tableOf, tokensText, verdictOf } from './table.js';

const COLOURS = ['#3b82f6', '#14a38b', '#e8892b', '#8b6be0', '#d6569b', '#7b8794'];
const colourOf = (index: number): string => COLOURS[index % COLOURS.length] as string;
const SHOWN_TASKS = 200;

interface Chart {
  title: string;
  hint: string;
  /** A second length is drawn faintly. */
  lengths(side: Figures): number[];
  text(side: Figures): string;
}

const RATE: Chart = {
  title: 'Children a second',
  hint: 'more is better',
  lengths: ({ perSecond }) => [perSecond],
  text: rateText,
};

const timeChart = (title: string, field: 'latencyMs' | 'queueMs'): Chart => ({
  title,
  hint: 'p50 and p99',
  lengths: ({ [field]: times }) => (times ? [times.p50, times.p99] : []),
  text: ({ [field]: times }) => (times ? `${formatDuration(times.p50)} · ${formatDuration(times.p99)}` : NONE),
});

const CHARTS: Record<Report['kind'], Chart[]> = {
  machine: [RATE, timeChart('Latency', 'latencyMs')],
  providers: [
    {
      title: 'Completed',
      hint: 'of all tasks',
      lengths: (side) => [completedOf(side), side.tasks],
      text: (side) => `${completedOf(side)}/${side.tasks}`,
    },
    RATE,
    timeChart('Latency', 'latencyMs'),
    timeChart('Queue time', 'queueMs'),
    {
      title: 'Tokens',
      hint: 'in and out',
      lengths: ({ usage }) => [tokensOf(usage)],
      text: ({ usage }) => tokensText(usage),
    },
    {
      title: 'Cost',
      hint: 'where a price is known',
      lengths: ({ usage }) => [usage.cost],
      text: ({ usage }) => costText(usage),
    },
  ],
};

function chart({ title, hint, lengths, text }: Chart, { kind, sides }: Report): Html {
  const longest = Math.max(...sides.flatMap(lengths)) || 1;
  const bars = sides.map((side, index) => {
    const colour = colourOf(kind === 'machine' ? 0 : index);
    const fills = lengths(side).map((length) => html`<i style="width:${((100 * length) / longest).toFixed(1)}%"></i>`);
    const name = kind === 'machine' ? `${side.name} at a time` : side.name;
    return html`<span>${name}</span><div class="track" style="--side:${colour}">${fills}</div><b>${text(side)}</b>`;
  });
  return html`<section><h2>${title} <span>· ${hint}</span></h2><div class="bars">${bars}</div></section>`;
}

function table(kind: string, [head = [], ...rows]: (string | Html)[][]): Html {
  const body = rows.map(
    ([title = '', ...cells]) => html`<tr><th>${title}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`,
  );
  return html`<table class="${kind}"><thead><tr>${head.map((cell) => html`<th>${cell}</th>`)}</tr></thead><tbody>${body}</tbody></table>`;
}

function answer({ stopReason, passed, durationMs, diagnostic, output }: Outcome): Html {
  const ending = stopReason === 'completed' && passed === false ? 'wrong' : stopReason;
  return html`<details><summary class="${ending}">${passed ? 'passed' : ending} <small>${formatDuration(durationMs)}</small></summary><p>${diagnostic ?? ''}</p><pre>${output}</pre></details>`;
}

function answers(sides: Side[]): Html {
  const tasks = sides[0]?.outcomes ?? [];
  const rows = tasks
    .slice(0, SHOWN_TASKS)
    .map(({ label }, index) => [label, ...sides.map(({ outcomes }) => answer(outcomes[index] as Outcome))]);
  const hint = tasks.length > SHOWN_TASKS ? `the first ${SHOWN_TASKS} of ${tasks.length}` : 'open one to read it';
  return html`<section class="wide"><h2>Answers <span>· ${hint}</span></h2>${table('answers', [['task', ...sides.map(({ name }) => name)], ...rows])}</section>`;
}

export const pageOf = (report: Report): string =>
  html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Offshoot bench</title>
<style>${STYLE}</style>
<header><p>Offshoot bench</p><h1>${verdictOf(report)}</h1><p>${caveatOf(report)}</p></header>
<main>
${report.kind === 'providers' && report.sides.some(isScored) ? plot(report.sides.filter(isScored), colourOf) : ''}
${CHARTS[report.kind].map((each) => chart(each, report))}
<section class="wide">${table('figures', tableOf(report))}</section>
${report.kind === 'providers' ? answers(report.sides) : ''}
</main>
<footer><p>${report.date.slice(0, 16).replace('T', ' ')} UTC · ${report.machine}</p></footer>
</html>
`.markup;
