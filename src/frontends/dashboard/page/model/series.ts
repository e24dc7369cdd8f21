import type { Row } from './row.js';

/** Milliseconds since the epoch. */
export interface Range {
  from: number;
  to: number;
}

/** Values at evenly spaced times. Tokens and cost are totals so far. */
export type Series = Record<'times' | 'running' | 'waiting' | 'tokens' | 'cost', number[]>;

const POINTS = 160;

/** One pass over the rows, whatever their number. With no live owner, what was under way ended at its last mark. */
export function seriesOf(rows: Iterable<Row>, { from, to }: Range, isLive: boolean): Series {
  const width = Math.max(1, to - from);
  const pointAt = (at: number): number => Math.max(0, Math.ceil(((at - from) * POINTS) / width));
  const zeros = (): number[] => new Array(POINTS + 1).fill(0);
  const changes = { running: zeros(), waiting: zeros(), tokens: zeros(), cost: zeros() };
  const add = (values: number[], at: number, amount: number): void => {
    const point = pointAt(at);
    if (point <= POINTS) values[point] = (values[point] ?? 0) + amount;
  };

  for (const row of rows) {
    for (const segment of row.segments) {
      if (segment.activity !== 'running' && segment.activity !== 'waiting') continue;
      add(changes[segment.activity], segment.from, 1);
      if (segment.to !== null || !isLive) add(changes[segment.activity], segment.to ?? row.at, -1);
    }
    for (const { at, tokens, cost } of row.spending) {
      add(changes.tokens, at, tokens);
      add(changes.cost, at, cost);
    }
  }
  return {
    times: zeros().map((_, point) => from + (point * width) / POINTS),
    running: sums(changes.running),
    waiting: sums(changes.waiting),
    tokens: sums(changes.tokens),
    cost: sums(changes.cost),
  };
}

/** The most that ran at once. A chart's samples miss what happens between them. */
export function peakOf(rows: Iterable<Row>, isLive: boolean): number {
  const [starts, ends]: [number[], number[]] = [[], []];
  for (const row of rows) {
    for (const { activity, from, to } of row.segments) {
      if (activity !== 'running') continue;
      starts.push(from);
      ends.push(to ?? (isLive ? Number.POSITIVE_INFINITY : Math.max(row.at, from + 1)));
    }
  }
  const sortedEnds = Float64Array.from(ends).sort();
  let [peak, ended] = [Math.min(1, starts.length), 0];
  Float64Array.from(starts)
    .sort()
    .forEach((start, earlier) => {
      // One that starts in the millisecond in which another ends has taken its slot.
      while ((sortedEnds[ended] ?? Number.POSITIVE_INFINITY) <= start) ended++;
      peak = Math.max(peak, earlier + 1 - ended);
    });
  return peak;
}

function sums(values: number[]): number[] {
  let total = 0;
  return values.map((value) => {
    total += value;
    return total;
  });
}

const TICK_STEPS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200,
];
const DAY_MS = 86_400_000;

export function ticks({ from, to }: Range, origin: number, most: number): number[] {
  const least = (to - from) / most;
  const step =
    TICK_STEPS.map((seconds) => seconds * 1000).find((ms) => ms > least) ?? (Math.floor(least / DAY_MS) + 1) * DAY_MS;
  const times: number[] = [];
  for (let at = origin + Math.ceil((from - origin) / step) * step; at <= to; at += step) times.push(at);
  return times;
}
