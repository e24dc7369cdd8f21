// The words and figures that the terminal and the page have in common.
import { formatDuration } from '../../contract/budget.js';
import { tokensOf, type Usage } from '../../contract/usage.js';
import type { Figures, Report } from './figures.js';
import { isScored, scoreVerdict } from './score.js';

export const NONE = '–';
/** A lower concurrency that comes this close to the best is the better choice. */
const NEAR_BEST = 0.9;

export const number = (value: number): string =>
  value.toLocaleString('en', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

export const completedOf = ({ stopReasons }: Figures): number => stopReasons.completed ?? 0;
const about = ({ estimated }: Usage): string => (estimated ? '~' : '');
export const tokensText = (usage: Usage): string => about(usage) + number(tokensOf(usage));
export const dollarsText = (cost: number): string =>
  `$${cost > 0 && cost < 0.001 ? number(cost) : cost.toFixed(cost < 0.1 ? 4 : 2)}`;
export const costText = (usage: Usage): string => (usage.cost > 0 ? about(usage) + dollarsText(usage.cost) : NONE);
/** Only all is 100%. */
export const percent = (share: number): string => `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;
export const rateText = ({ perSecond }: Figures): string => (perSecond > 0 ? number(perSecond) : NONE);
const time = (ms: number | undefined): string => (ms === undefined ? NONE : formatDuration(ms));

type Row = [title: string, cell: (side: Figures) => string];

const SPEED: Row[] = [
  // Rounded down, so that 100% means all.
  [
    'completed',
    (side) => `${completedOf(side)}/${side.tasks} (${Math.floor((100 * completedOf(side)) / side.tasks)}%)`,
  ],
  ['children a second', rateText],
  ...(['p50', 'p90', 'p99'] as const).map(
    (rank): Row => [`latency ${rank}`, ({ latencyMs }) => time(latencyMs?.[rank])],
  ),
];

const SCORE: Row[] = [
  ['passed', ({ score, tasks }) => (score ? `${score.passed}/${tasks} (${percent(score.passRate)})` : NONE)],
  ['95% interval', ({ score }) => score?.interval.map(percent).join('–') ?? NONE],
  ['cost of a pass', ({ score, usage }) => costText({ ...usage, cost: score?.costPerPass ?? 0 })],
  [
    'tokens for a pass',
    ({ score, usage }) => (score?.tokensPerPass ? about(usage) + number(score.tokensPerPass) : NONE),
  ],
];

const PRICE: Row[] = [
  ...(['p50', 'p99'] as const).map((rank): Row => [`queue time ${rank}`, ({ queueMs }) => time(queueMs?.[rank])]),
  ['tokens', ({ usage }) => tokensText(usage)],
  ['cost', ({ usage }) => costText(usage)],
];

export function allFigures(report: Report): Figures[] {
  const instant = report.kind === 'machine' && report.instant;
  return instant ? [...report.sides, { ...instant, name: `${instant.name}, instant model` }] : report.sides;
}

/** A head row and then one for each measure, with the sides as columns. */
export function tableOf(report: Report): string[][] {
  const { kind } = report;
  const sides = allFigures(report);
  const failures = [
    ...new Set(sides.flatMap(({ stopReasons }) => Object.entries(stopReasons).map(([reason]) => reason))),
  ]
    .filter((reason) => reason !== 'completed')
    .map((reason): Row => [`ended as ${reason}`, ({ stopReasons }) => String(stopReasons[reason as 'error'] ?? 0)]);
  const head: Row = [kind === 'machine' ? 'concurrency' : 'provider', ({ name }) => name];
  const rows = [
    head,
    ...(sides.some(isScored) ? SCORE : []),
    ...SPEED,
    ...(kind === 'providers' ? PRICE : []),
    ...failures,
  ];
  return rows.map(([title, cell]) => [title, ...sides.map(cell)]);
}

/** What the figures come to, in a sentence or two. */
export function verdictOf({ kind, sides }: Report): string {
  const scored = (sides as Figures[]).filter(isScored);
  if (scored.length > 0) return scoreVerdict(scored);
  const fastest = sides.reduce((best, side): Figures => (side.perSecond > best.perSecond ? side : best));
  if (sides.every((side) => completedOf(side) === 0)) return 'No task completed.';
  if (kind === 'machine') {
    const enough = sides.find(({ perSecond }) => perSecond >= NEAR_BEST * fastest.perSecond) ?? fastest;
    const peak = `This machine carries ${number(fastest.perSecond)} delegations a second, at concurrency ${fastest.name}.`;
    return enough === fastest ? peak : `${peak} ${enough.name} comes within 10% of that.`;
  }
  const most = Math.max(...sides.map(completedOf));
  const leaders: Figures[] = sides.filter((side) => completedOf(side) === most);
  const lead = `${new Intl.ListFormat('en').format(leaders.map(({ name }) => name))} completed ${most} of ${fastest.tasks}.`;
  if (leaders.length === 1) return lead;
  const least = (of: (side: Figures) => number): string | undefined =>
    leaders.toSorted((a, b) => of(a) - of(b))[0]?.name;
  const arePriced =
    leaders.every(({ usage }) => usage.cost > 0) && new Set(leaders.map(({ usage }) => usage.cost)).size > 1;
  const soonest = least(({ wallMs }) => wallMs);
  const cheapest = least(({ usage }) => usage.cost);
  if (sides.some(({ outcomes }) => outcomes.some(({ reused }) => reused)))
    return arePriced ? `${lead} Of those, ${cheapest} cost least.` : lead;
  const price = cheapest === soonest ? ' and cost least' : `, and ${cheapest} cost least`;
  return `${lead} Of those, ${soonest} finished soonest${arePriced ? price : ''}.`;
}

export const caveatOf = (report: Report): string =>
  report.kind === 'machine'
    ? `The model is scripted, and spreads each reply over ${formatDuration(report.delayMs)}. The threads, tools, budgets and store are real. Each child makes three model calls and fetches two pages of 4 KB.`
    : `${report.sides.some(isScored) ? 'The cost of a pass includes what was spent on failures.' : 'Completed means that a child gave an answer, not that the answer is right: --check and --expect judge that.'} Speed and latency count completed tasks only.`;
