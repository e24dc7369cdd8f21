import type { Turn } from '../../src/contract/provider.js';
import type { TokenCounts } from '../../src/contract/usage.js';
import { estimateText } from '../../src/models/estimate.js';

const COUNTS = [
  'inputTokens',
  'outputTokens',
  'cachedTokens',
  'cacheWriteTokens',
  'cacheWrite1hTokens',
  'cost',
] as const;

export const NO_TOKENS: TokenCounts = { inputTokens: 0, outputTokens: 0 };

/** `a + sign × b`. A count that neither has stays absent, so that the runtime can work out the cost. */
function combine(a: TokenCounts, sign: 1 | -1, b: TokenCounts): TokenCounts {
  const result = { ...a };
  for (const key of COUNTS) {
    if (a[key] !== undefined || b[key] !== undefined) result[key] = (a[key] ?? 0) + sign * (b[key] ?? 0);
  }
  return result;
}

/**
 * Counts what an agent uses in one turn. Agents give totals that they later correct, so each change is reported as a
 * difference. For an agent that gives them late or never, it also keeps an estimate from the text that it sees.
 */
export class UsageTally {
  context = 0;
  step: TokenCounts | undefined;
  private stepEstimate = { ...NO_TOKENS };
  private total = NO_TOKENS;

  constructor(private readonly turn: Pick<Turn, 'report'>) {}

  get isCounted(): boolean {
    return this.step !== undefined && !this.step.estimated;
  }

  beginStep(): void {
    this.step = undefined;
    this.stepEstimate = { inputTokens: this.context, outputTokens: 0 };
  }

  setStep(total: TokenCounts): void {
    const earlier = this.step ?? NO_TOKENS;
    this.step = total;
    this.add({ ...combine(total, -1, earlier), requestTokens: total.inputTokens });
  }

  /** For an agent that gives only the sum of a step's input and output. */
  setStepSum(tokens: number): void {
    const outputTokens = Math.min(tokens, this.stepEstimate.outputTokens);
    this.setStep({ inputTokens: tokens - outputTokens, outputTokens });
  }

  setTurn(total: TokenCounts): void {
    const { cost, ...more } = combine(total, -1, this.total);
    this.add({ ...more, ...(total.cost !== undefined && { cost }), requestTokens: this.step?.inputTokens ?? 0 });
  }

  add(counts: TokenCounts): void {
    this.total = combine(this.total, 1, counts);
    this.turn.report({ type: 'usage', ...counts });
  }

  modelWrote(text: string): void {
    this.stepEstimate.outputTokens += estimateText(text);
    this.context += estimateText(text);
  }

  modelWillRead(text: string): void {
    this.context += estimateText(text);
  }

  chargeEstimate(): void {
    if (!this.isCounted) this.setStep({ ...this.stepEstimate, estimated: true });
  }
}
