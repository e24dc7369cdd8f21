import { estimateContent, estimateText } from '../../src/contract/estimate.js';
import type { TokenCounts } from '../../src/contract/usage.js';
import type { Job } from '../external/backend.js';
import type { Recorder } from '../external/recorder.js';
import type { Preset } from './preset.js';

/** `PromptResponse.usage`, which the SDK types only as unstable. */
export interface FinalUsage {
  inputTokens: number;
  outputTokens: number;
  totalTokens?: number;
  thoughtTokens?: number | null;
  cachedReadTokens?: number | null;
  cachedWriteTokens?: number | null;
}

export interface Memo {
  /** The estimated size of the session's next request. */
  context: number;
  /** The session's cost so far, by the agent's count. */
  cost: number;
}

/** Keeps a live count of tokens for an agent that reports them late, in part or never. */
export class Tally {
  readonly memo: Memo;
  /** The agent has counted a model call since the step began. */
  isCounted = false;
  private input = 0;
  private output = 0;
  private turnCost: number | undefined;

  constructor(
    private readonly recorder: Recorder,
    private readonly preset: Preset,
    private readonly job: Job,
  ) {
    const { context = preset.overheadTokens, cost = 0 } = (job.session?.memo ?? {}) as Partial<Memo>;
    this.memo = { context: context + estimateContent(job.input), cost };
  }

  begin(): void {
    this.input = this.memo.context;
    this.output = 0;
    this.isCounted = false;
  }

  /** The model wrote this. */
  wrote(text: string): void {
    this.output += estimateText(text);
    this.memo.context += estimateText(text);
  }

  /** The model will read this. */
  read(text: string): void {
    this.memo.context += estimateText(text);
  }

  /** Charges the step so far, by our estimate. */
  estimate(): void {
    if (this.preset.metering === 'each-call' && this.isCounted) return;
    this.recorder.stepUsed({ inputTokens: this.input, outputTokens: this.output, estimated: true });
  }

  /** A `usage_update`: the size of the context, and perhaps the session's cost. */
  update(used: number, cost: number | undefined): void {
    if (used > 0) this.memo.context = used;
    if (cost !== undefined && cost > this.memo.cost) {
      this.turnCost = (this.turnCost ?? 0) + cost - this.memo.cost;
      this.memo.cost = cost;
    }
    if (this.preset.metering !== 'each-call') return;
    this.isCounted = true;
    const outputTokens = Math.min(used, this.output);
    this.recorder.stepUsed({ inputTokens: used - outputTokens, outputTokens });
  }

  /** What the agent has just spent, by its own exact count. */
  add({ cost, ...counts }: TokenCounts): void {
    this.recorder.alsoUsed(this.job.settings.price ? counts : { ...counts, cost });
  }

  /** Corrects the count by what the agent says at the end of the turn. */
  close(usage: FinalUsage | null | undefined, recorded?: TokenCounts): void {
    const { recorder } = this;
    if (this.preset.metering === 'exact') return;
    if (recorded?.inputTokens) {
      recorder.turnUsed(recorded);
    } else if (usage?.inputTokens) {
      const { inputTokens, outputTokens, totalTokens = inputTokens + outputTokens } = usage;
      // Agents disagree on whether cached and thought tokens are part of input and output, but not on the total.
      const written = Math.min(outputTokens + (usage.thoughtTokens ?? 0), totalTokens - inputTokens);
      const counts = { inputTokens: totalTokens - written, outputTokens: written };
      const cached = { cachedTokens: usage.cachedReadTokens ?? 0, cacheWriteTokens: usage.cachedWriteTokens ?? 0 };
      if (this.preset.metering === 'last-call') recorder.stepUsed({ ...counts, ...cached });
      else recorder.turnUsed({ ...counts, ...cached });
    } else if (recorder.text || recorder.called) {
      this.estimate();
      // At best, only the sum of input and output was known.
      recorder.alsoUsed({ inputTokens: 0, outputTokens: 0, estimated: true });
    }
    if (this.turnCost && !this.job.settings.price) {
      recorder.alsoUsed({ inputTokens: 0, outputTokens: 0, cost: this.turnCost });
    }
  }
}
