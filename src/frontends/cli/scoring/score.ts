import type { SubagentResult } from '../../../contract/result.js';
import type { Marked, Marks } from '../../../output/columns.js';
import { canonical, differences } from '../../../util/answers.js';
import type { Field } from '../../../util/fields.js';
import { intervalOf } from '../../bench/statistics.js';
import { percent } from '../../bench/table.js';
import { counted, oneLine } from '../output/text.js';
import type { Expected } from './expected.js';

const SHOWN_MIX_UPS = 5;
/** Answers in free text are all different, and none of them is common. */
const MAX_MIX_UPS = 10_000;

export function scoreMarks(expectation: Expected, result: SubagentResult, fields?: Field[]): Marks {
  const expected = expectation.answerFor(result.input, fields);
  if (expected === undefined) return {};
  return { expected, right: result.stopReason === 'completed' && differences(expected, result).length === 0 };
}

/** How many of a run's answers were right, and how the others were wrong. */
export class Score {
  /** 1 or 0 for each task that has an expected answer. */
  private readonly outcomes: number[] = [];
  private unanswered = 0;
  private unscored = 0;
  private readonly mixUps = new Map<string, { text: string; count: number }>();

  add(result: Marked): void {
    const { expected, right, stopReason } = result;
    if (expected === undefined) this.unscored++;
    else this.outcomes.push(Number(right));
    if (expected === undefined || right) return;
    if (stopReason !== 'completed') this.unanswered++;
    else for (const { field, ...answers } of differences(expected, result)) this.addMixUp(field, answers);
  }

  lines(): string[] {
    const { outcomes, unanswered, unscored } = this;
    if (outcomes.length === 0) return unscored > 0 ? ['Nothing was scored, since --expect is empty in every row.'] : [];
    const right = outcomes.filter(Boolean).length;
    const [low, high] = intervalOf(outcomes, 1).map(percent);
    const sentences = [
      `${right} of ${outcomes.length} right: ${percent(right / outcomes.length)} (95% interval: ${low} to ${high}).`,
      ...(unanswered > 0 ? [`That counts ${counted(unanswered, 'task')} with no answer as wrong.`] : []),
      ...(unscored > 0 ? [`It leaves out ${counted(unscored, 'row')} with nothing to expect.`] : []),
    ];
    const common = [...this.mixUps.values()].sort((a, b) => b.count - a.count || (a.text < b.text ? -1 : 1));
    const rows = common.slice(0, SHOWN_MIX_UPS).map(({ text, count }) => `  ${count} × ${text}`);
    return [sentences.join(' '), ...rows];
  }

  private addMixUp(field: string, { expected, given }: { expected: string; given: string }): void {
    const text = `${field && `${oneLine(field, 40)}: `}expected "${oneLine(expected, 40)}", got "${oneLine(given, 40)}"`;
    const key = [field, canonical(expected).slice(0, 200), canonical(given).slice(0, 200)].join('\0');
    const known = this.mixUps.get(key);
    if (known) known.count++;
    else if (this.mixUps.size < MAX_MIX_UPS) this.mixUps.set(key, { text, count: 1 });
  }
}
