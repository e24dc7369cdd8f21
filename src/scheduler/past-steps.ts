import { USUAL_REPLY } from '../contract/limits.js';
import type { Arrival, Produced } from '../contract/model.js';
import type { StepSize } from '../contract/remote.js';
import { costOf, type TokenCounts } from '../contract/usage.js';
import { MAX_DENSITY } from '../models/density.js';
import { extended } from '../util/objects.js';

const LEAST_SHARE = 64;
/** For the error in an estimate that counts have corrected. */
const MARGIN = 1.25;
/** For what an API adds around messages and calls. */
const FRAMING_TOKENS = 64;

/** A step that the backend has answered. */
export interface ServedStep {
  usage: TokenCounts;
  /** An estimate of the output that the reply holds, if it was kept. */
  shownTokens?: number;
  arrival?: Arrival;
  /** Its limit cut it, so it would have been longer. */
  wasCut?: boolean;
}

/** What a step is likely to use, and what it may use at worst. */
export interface Forecast {
  likelyInput: number;
  worstInput: number;
  /** What nearly any reply needs at most. Nothing until there has been one. */
  longOutput: number | undefined;
  meanOutput: number;
  /** What a call may cost, as a multiple of the price that was asked for. */
  likelyMarkup: number;
  worstMarkup: number;
  /** Its output can be seen as it is made, so its reservation can start small and grow. */
  mayGrow: boolean;
}

/** The backend's counts, beside our estimates of the same text. */
interface Comparison {
  counted: number;
  estimated: number;
}

/** What the steps of one run have shown of one model. Reservations are sized by it. */
export class PastSteps {
  private replies = 0;
  private output = 0;
  private longest = 0;
  /** By density, since what prose has shown says nothing of base64. */
  private readonly inputs = new Map<number, Comparison>();
  private readonly shown: Comparison = { counted: 0, estimated: 0 };
  private markup: number | undefined;
  private hidesOutput = false;
  private arrival: Arrival | undefined;

  learn(size: StepSize, { usage, shownTokens, arrival, wasCut }: ServedStep): void {
    this.replies++;
    this.output += usage.outputTokens;
    this.longest = Math.max(this.longest, usage.outputTokens * (wasCut ? 2 : 1));
    if (usage.estimated) return;

    if (this.arrival !== 'burst') this.arrival = arrival ?? this.arrival;
    const asked = costOf(extended(usage, { serviceTier: undefined }), size.price);
    this.markup = Math.max(this.markup ?? 1, asked && (usage.cost ?? costOf(usage, size.price)) / asked);
    this.learnInput(size, usage.inputTokens);
    if (shownTokens === undefined) return;
    if (usage.outputTokens > 1.5 * shownTokens + FRAMING_TOKENS) this.hidesOutput = true;
    else if (shownTokens >= FRAMING_TOKENS) add(this.shown, usage.outputTokens, shownTokens);
  }

  forecast(size: StepSize): Forecast {
    const { tokens = 0, density = 1 } = size.uncounted ?? {};
    const known = this.inputs.get(kindOf(density));
    const rate = known ? known.counted / known.estimated : density;
    const counted = size.inputTokens - tokens;
    const framing = tokens && FRAMING_TOKENS;
    const worstRate = known ? Math.max(1, rate) * MARGIN : MAX_DENSITY;
    // The first replies to arrive are the shortest, so it takes a few of them to lower the guess.
    const guess = Math.max(LEAST_SHARE, Math.ceil(USUAL_REPLY / (1 + this.replies) ** 2));
    return {
      likelyInput: counted + Math.ceil(tokens * rate) + (known ? 0 : framing),
      worstInput: counted + Math.ceil(tokens * worstRate) + framing,
      longOutput: this.replies > 0 ? Math.max(guess, 2 * this.longest) : undefined,
      meanOutput: this.meanOutput,
      likelyMarkup: this.markup ?? 1,
      worstMarkup: this.markup ?? dearestTier(size),
      mayGrow: size.showsOutput === true && this.arrival === 'gradual' && !this.hidesOutput,
    };
  }

  /** The most that a backend may count for each token that we estimate of a reply. */
  get worstOutputRate(): number {
    return Math.max(1, this.outputRate) * MARGIN;
  }

  /**
   * What a step that was cut off has probably used. Output that could not be seen is taken to be an average reply's or,
   * under a cap, the longest's.
   */
  estimateCutOff(size: StepSize, produced: Produced, isCapped: boolean): TokenCounts {
    const unseen = isCapped ? this.longest || USUAL_REPLY : this.meanOutput;
    const guess = produced.isPartlyHidden || this.hidesOutput ? Math.min(unseen, size.outputLimit) : 0;
    const { counts = { inputTokens: this.forecast(size).likelyInput, outputTokens: 0 } } = produced;
    const outputTokens = Math.max(counts.outputTokens, Math.ceil(produced.outputTokens * this.outputRate), guess);
    return { ...counts, outputTokens, estimated: true };
  }

  get meanOutput(): number {
    return Math.round(this.output / (this.replies || 1));
  }

  private get outputRate(): number {
    return this.shown.counted / this.shown.estimated || 1;
  }

  private learnInput({ inputTokens, uncounted }: StepSize, counted: number): void {
    const added = counted - (inputTokens - (uncounted?.tokens ?? 0));
    // A count can fall, as when a vendor drops old reasoning, and that says nothing of the new text.
    if (!uncounted?.tokens || added <= 0) return;
    const kind = kindOf(uncounted.density);
    const known = this.inputs.get(kind) ?? { counted: 0, estimated: 0 };
    this.inputs.set(kind, known);
    add(known, added, uncounted.tokens);
  }
}

const kindOf = (density: number): number => Math.round(Math.log(density) / Math.log(MARGIN));

function add(comparison: Comparison, counted: number, estimated: number): void {
  comparison.counted += counted;
  comparison.estimated += estimated;
}

function dearestTier({ price }: StepSize): number {
  const outputRates = Object.values(price?.serviceTiers ?? {}).map(({ output }) => output);
  return price?.output ? Math.max(price.output, ...outputRates) / price.output : 1;
}
