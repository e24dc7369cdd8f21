import { tokensOf } from '../../contract/usage.js';
import type { Figures, Outcome, Score, Side } from './figures.js';
import { differ, intervalOf } from './statistics.js';

/** `outcomes` holds all the tasks, once for each repeat. */
function sharesOf(outcomes: Outcome[], repeats: number): number[] {
  const passes = Array<number>(outcomes.length / repeats).fill(0);
  for (const [n, { passed }] of outcomes.entries())
    passes[n % passes.length] = (passes[n % passes.length] ?? 0) + Number(passed);
  return passes.map((count) => count / repeats);
}

export function scoreOf(outcomes: Outcome[], repeats: number, { usage }: Figures): Score {
  const passed = outcomes.filter((outcome) => outcome.passed).length;
  return {
    passed,
    passRate: passed / outcomes.length,
    interval: intervalOf(sharesOf(outcomes, repeats), repeats),
    costPerPass: passed > 0 && usage.cost > 0 ? usage.cost / passed : null,
    tokensPerPass: passed > 0 ? tokensOf(usage) / passed : null,
    repeats,
  };
}

export type ScoredSide = Side & { score: Score };

export const isScored = (side: Figures): side is ScoredSide => side.score !== undefined;

const listed = (sides: Side[], type: Intl.ListFormatType): string =>
  new Intl.ListFormat('en', { type }).format(sides.map(({ name }) => name));

/** Which side passed most, which others it cannot be told from, and which of them all is cheapest. */
export function scoreVerdict(sides: ScoredSide[]): string {
  const best = sides.reduce((leader, side) => (side.score.passed > leader.score.passed ? side : leader));
  const { passed, repeats } = best.score;
  if (passed === 0) return 'No task passed.';
  const leaders = sides.filter(({ score }) => score.passed === passed);
  const lead = `${listed(leaders, 'conjunction')} passed ${passed} of ${best.tasks}.`;
  if (sides.length === 1) return lead;
  const alike = sides.filter(
    (side) => side !== best && !differ(sharesOf(best.outcomes, repeats), sharesOf(side.outcomes, repeats)),
  );
  const tasks = best.tasks / repeats;
  const doubt =
    alike.length > 0
      ? `${tasks === 1 ? '1 task is' : `${tasks} tasks are`} too few to tell ${best.name} from ${listed(alike, 'disjunction')}.`
      : 'That lead is more than luck.';
  const passing = sides.filter(({ score }) => score.passed > 0);
  const [cheapest, next] = passing.toSorted((a, b) => (a.score.costPerPass ?? 0) - (b.score.costPerPass ?? 0));
  const isCheapest = cheapest?.score.costPerPass && next && next.score.costPerPass !== cheapest.score.costPerPass;
  return `${lead} ${doubt}${isCheapest ? ` A pass costs least on ${cheapest.name}.` : ''}`;
}
