import { GUARDS, type RunBudget } from '../../contract/budget.js';
import type { Profile } from '../../contract/child.js';
import type { InputBlock } from '../../contract/message.js';
import { BATCH_SHARE, batchPrice, type Price } from '../../contract/price.js';
import type { Forecast, Range } from '../../contract/runtime.js';
import { type Amount, costOf, tokensOf, type Usage } from '../../contract/usage.js';
import { uncountedIn } from '../../models/density.js';
import { estimateContent } from '../../models/estimate.js';
import { commonHead } from '../../models/shared-head.js';
import type { ChildSpec } from '../plan/planner.js';
import { preambleTokensOf } from '../plan/size.js';
import type { Match } from '../reuse/reuse.js';

// Until a task has finished, these are what a short and a long one are taken to be.
const REPLY_TOKENS = { short: 10, long: 1000, reasoned: 4000 };
const STEPS_WITH_TOOLS = 8;
const TOKENS_FROM_A_STEP = 2000;
const CHILDREN = 4;
const NOTES_SHARE = 0.25;
/** How far our count of a prompt's tokens may be from a vendor's. */
const COUNTING_ERROR = 1.3;
const MIN_CACHED_TOKENS = 1024;
/** The least doubt that a trial leaves. */
const TRIAL_MARGIN = 0.1;

interface Span {
  low: Amount;
  high: Amount;
}

/** The tasks that have one profile, and so can be expected to behave alike. */
interface Group {
  price: Price | undefined;
  preambleTokens: number;
  lastPrompt: InputBlock[] | undefined;
  tasks: number;
  /** Of the first requests of the tasks that would run. */
  firstTokens: number;
  guess: Span;
  samples: { usage: Usage; firstTokens: number }[];
}

/** Adds up what tasks are likely to use: from those like them that have finished or, failing that, from their size. */
export class Forecaster {
  private readonly groups = new Map<Profile, Group>();
  private reused = 0;
  private isBatched = false;

  /** Gives the tokens of the task's first request. */
  add(spec: ChildSpec, { earlier, reused }: Pick<Match, 'earlier' | 'reused'>): number {
    const group = this.groupOf(spec.descriptor.profile);
    const { tokens, density } = uncountedIn([...(spec.history ?? []), { role: 'user', content: spec.prompt }]);
    const firstTokens = group.preambleTokens + Math.ceil(tokens * density);
    if (earlier) {
      const usage = hasOneModel(spec) && group.price ? repriced(earlier.usage, group.price) : earlier.usage;
      group.samples.push({ usage, firstTokens });
    }
    if (reused) {
      this.reused++;
      return firstTokens;
    }
    const shared = group.lastPrompt
      ? group.preambleTokens + estimateContent(commonHead(spec.prompt, group.lastPrompt))
      : 0;
    group.lastPrompt = spec.prompt;
    group.tasks++;
    group.firstTokens += firstTokens;
    group.guess = plus(group.guess, guess(spec, firstTokens, shared < MIN_CACHED_TOKENS ? 0 : shared, group.price));
    return firstTokens;
  }

  total(caps: RunBudget, reduce?: Profile): Forecast {
    const groups = [...this.groups.values()].filter(({ tasks }) => tasks > 0);
    const { low, high } = groups
      .map((group) => (group.samples.length > 0 ? fromSamples(group) : group.guess))
      .reduce(plus, reduce ? this.ofReduce(reduce) : NONE);
    const capped = (unit: keyof Amount): Range => ({
      low: Math.min(low[unit], caps[unit] ?? Infinity),
      high: Math.min(high[unit], caps[unit] ?? Infinity),
    });
    const tokens = capped('tokens');
    const isPriced =
      groups.every(({ price, samples }) => price || samples.some(({ usage }) => usage.cost > 0)) &&
      (!reduce || reduce.route[0]?.plan.price);
    const cost = isPriced ? capped('cost') : null;
    const saving = (paid: number): number => paid / BATCH_SHARE - paid;
    return {
      tasks: sum(groups.map(({ tasks }) => tasks)),
      reused: this.reused,
      samples: sum(groups.map(({ samples }) => samples.length)),
      tokens: { low: Math.round(tokens.low), high: Math.round(tokens.high) },
      cost,
      ...(cost && this.isBatched && { batchSaving: { low: saving(cost.low), high: saving(cost.high) } }),
    };
  }

  /** It reads each answer once, and may write and read notes on them. If no task would run, it may well be reused. */
  private ofReduce({ route }: Profile): Span {
    const groups = [...this.groups.values()];
    const paid = sum(groups.map(({ tasks }) => tasks));
    const lengths = groups.flatMap(({ samples }) =>
      samples.map(({ usage }) => usage.outputTokens / (usage.steps || 1)),
    );
    const amount = (answerTokens: number, notes: number, replyTokens: number): Amount => {
      const read = (paid + this.reused) * (lengths.length > 0 ? mean(lengths) : answerTokens);
      const counts = { inputTokens: read * (1 + notes), outputTokens: read * notes + replyTokens };
      return { tokens: counts.inputTokens + counts.outputTokens, cost: costOf(counts, priceOf({ route })) };
    };
    const low = paid > 0 ? amount(REPLY_TOKENS.short, 0, REPLY_TOKENS.short) : NONE.low;
    return { low, high: amount(REPLY_TOKENS.long, NOTES_SHARE, REPLY_TOKENS.reasoned) };
  }

  private groupOf(profile: Profile): Group {
    const known = this.groups.get(profile);
    if (known) return known;
    const price = priceOf(profile);
    this.isBatched ||= profile.route[0]?.plan.isBatched === true;
    const preambleTokens = preambleTokensOf(profile);
    const group = { price, preambleTokens, lastPrompt: undefined, tasks: 0, firstTokens: 0, guess: NONE, samples: [] };
    this.groups.set(profile, group);
    return group;
  }
}

function priceOf({ route }: Pick<Profile, 'route'>): Price | undefined {
  const { price, isBatched } = route[0]?.plan ?? {};
  return price && isBatched ? batchPrice(price) : price;
}

const NONE: Span = { low: { tokens: 0, cost: 0 }, high: { tokens: 0, cost: 0 } };

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]): number => sum(values) / values.length;

function plus(a: Span, b: Span): Span {
  const add = (end: keyof Span): Amount => ({ tokens: a[end].tokens + b[end].tokens, cost: a[end].cost + b[end].cost });
  return { low: add('low'), high: add('high') };
}

/** Otherwise a part of its usage may have had another price than its own model's. */
const hasOneModel = ({ descriptor: { profile } }: ChildSpec): boolean =>
  profile.route.length === 1 && !profile.route[0]?.plan.outside && !profile.policy.delegate;

/** A trial may have had another price or tier, or none. Caching is taken to save the same share as it did then. */
function repriced(usage: Usage, price: Price): Usage {
  const { inputTokens, outputTokens, cachedTokens, steps, cost, saved = 0 } = usage;
  const uncached = { inputTokens, outputTokens, requestTokens: inputTokens / Math.max(1, steps) };
  return {
    ...usage,
    cost: cost > 0 ? (costOf(uncached, price) * cost) / (cost + saved) : costOf({ ...uncached, cachedTokens }, price),
  };
}

/** From one short step that finds its shared head in the cache, to a long task that finds nothing there. */
function guess({ descriptor }: ChildSpec, firstTokens: number, sharedTokens: number, price: Price | undefined): Span {
  const { profile, budget, bestOf, check } = descriptor;
  const { tools, outside, effort = 'none' } = profile.route[0]?.plan ?? {};
  const hasTools = outside || tools?.length !== 0 || profile.policy.delegate;
  const steps = Math.min((hasTools ? STEPS_WITH_TOOLS : 1) * (check?.rounds ?? 1), budget.maxSteps ?? Infinity);
  const amount = (inputTokens: number, outputTokens: number, cachedTokens: number, times: number): Amount => {
    const all = times * (inputTokens + outputTokens);
    const tokens = Math.min(all, budget.tokens ?? GUARDS.tokens * times);
    const cost = times * costOf({ inputTokens, outputTokens, cachedTokens, requestTokens: firstTokens }, price);
    return { tokens, cost: Math.min((cost * tokens) / all, budget.cost ?? Infinity) };
  };
  const samples = bestOf?.count ?? 1;
  const longInput = steps * (firstTokens * COUNTING_ERROR + ((steps - 1) / 2) * TOKENS_FROM_A_STEP);
  const longOutput = steps * REPLY_TOKENS[effort === 'none' || effort === 'low' ? 'long' : 'reasoned'];
  return {
    low: amount(
      firstTokens / COUNTING_ERROR,
      REPLY_TOKENS.short,
      Math.min(sharedTokens, firstTokens) / COUNTING_ERROR,
      samples,
    ),
    high: amount(longInput, longOutput, 0, samples * (profile.policy.delegate ? 1 + CHILDREN : 1)),
  };
}

function fromSamples({ samples, tasks, firstTokens, price }: Group): Span {
  // The rows that are left may be longer or shorter than those that were tried, and each step sends its row again.
  const longerBy = firstTokens / tasks - mean(samples.map((sample) => sample.firstTokens));
  const moreTokens = longerBy * mean(samples.map(({ usage }) => usage.steps));
  const rangeOf = (values: number[], more: number): Range => {
    const average = mean(values);
    const variance =
      values.length > 1 ? sum(values.map((value) => (value - average) ** 2)) / (values.length - 1) : (average / 4) ** 2;
    const margin = Math.max(2 * Math.sqrt(variance / values.length), TRIAL_MARGIN * (average + Math.abs(more)));
    // The first task of a trial pays for writing the cache, which raises a mean of few and not their median.
    const median = values.sort((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;
    const low = Math.max(
      Math.min(average - margin, median * (1 - TRIAL_MARGIN)),
      (values[0] ?? 0) * (1 - TRIAL_MARGIN),
    );
    return { low: tasks * Math.max(0, low + more), high: tasks * Math.max(0, average + margin + more) };
  };
  const tokens = rangeOf(
    samples.map(({ usage }) => tokensOf(usage)),
    moreTokens,
  );
  const cost = rangeOf(
    samples.map(({ usage }) => usage.cost),
    (moreTokens * (price?.input ?? 0)) / 1e6,
  );
  return { low: { tokens: tokens.low, cost: cost.low }, high: { tokens: tokens.high, cost: cost.high } };
}
