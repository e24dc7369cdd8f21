import { type Html, html } from './html.js';
import type { ScoredSide } from './score.js';
import { dollarsText, number, percent } from './table.js';

const [WIDTH, HEIGHT] = [900, 340];
const [LEFT, RIGHT, TOP, BOTTOM] = [56, 150, 16, 300];
const TICKS = [0, 0.25, 0.5, 0.75, 1];

/** Each side's pass rate against what a pass costs: in dollars if every price is known, and otherwise in tokens. */
export function plot(sides: ScoredSide[], colourOf: (index: number) => string): Html {
  const passing = sides.filter(({ score }) => score.passed > 0);
  const inDollars = passing.every(({ score }) => score.costPerPass !== null);
  const costOf = ({ score }: ScoredSide): number => (inDollars ? score.costPerPass : score.tokensPerPass) ?? 0;
  const most = Math.max(...sides.map(costOf)) || 1;
  const x = (cost: number): number => Math.round(LEFT + ((WIDTH - LEFT - RIGHT) * cost) / most);
  const y = (rate: number): number => Math.round(BOTTOM - (BOTTOM - TOP) * rate);
  const axes = TICKS.map(
    (tick) => html`<path class="grid" d="M${LEFT} ${y(tick)}H${WIDTH - RIGHT}"/>
<text x="${LEFT - 8}" y="${y(tick) + 4}" text-anchor="end">${percent(tick)}</text>
<text x="${x(tick * most)}" y="${BOTTOM + 24}" text-anchor="middle">${(inDollars ? dollarsText : number)(tick * most)}</text>`,
  );
  const points = passing.map((side) => {
    const { passRate, interval } = side.score;
    const [at, colour] = [x(costOf(side)), colourOf(sides.indexOf(side))];
    return html`<path d="M${at} ${y(interval[0])}V${y(interval[1])}" stroke="${colour}" stroke-width="2" opacity=".5"/>
<circle cx="${at}" cy="${y(passRate)}" r="6" fill="${colour}"/><text class="name" x="${at + 11}" y="${y(passRate) + 4}">${side.name}</text>`;
  });
  const title = `Pass rate against ${inDollars ? 'the cost of' : 'the tokens for'} a pass`;
  return html`<section class="wide"><h2>${title} <span>· higher and further left is better; a line is the 95% interval</span></h2>
<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${title}">${axes}${points}</svg></section>`;
}
