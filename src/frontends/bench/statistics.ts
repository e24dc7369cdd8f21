/** For 95%. */
const Z = 1.96;
const SIGNIFICANCE = 0.05;

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/**
 * The Wilson interval of a pass rate, from the share of its `repeats` that each task passed. Repeats of one task tend to
 * agree, so they count as new evidence only as far as they do not.
 */
export function intervalOf(shares: number[], repeats: number): [low: number, high: number] {
  const rate = mean(shares);
  const spread = mean(shares.map((share) => (share - rate) ** 2));
  const worth = rate * (1 - rate) === 0 ? 1 : Math.min(repeats, (rate * (1 - rate)) / spread);
  const n = shares.length * worth;
  const centre = (rate + Z ** 2 / (2 * n)) / (1 + Z ** 2 / n);
  const half = (Z * Math.sqrt((rate * (1 - rate)) / n + Z ** 2 / (4 * n ** 2))) / (1 + Z ** 2 / n);
  return [rate === 0 ? 0 : centre - half, rate === 1 ? 1 : centre + half];
}

/** Whether two sides differ on the same tasks by more than luck would explain, by a two-sided sign test. */
export function differ(a: number[], b: number[]): boolean {
  const wins = a.filter((share, task) => share > (b[task] ?? 0)).length;
  const losses = a.filter((share, task) => share < (b[task] ?? 0)).length;
  const n = wins + losses;
  let tail = 0;
  // In logarithms, since 2 ** -n is zero for thousands of tasks.
  for (let k = 0, log = -n * Math.LN2; k <= Math.min(wins, losses); log += Math.log((n - k) / (k + 1)), k++)
    tail += Math.exp(log);
  return 2 * tail < SIGNIFICANCE;
}
