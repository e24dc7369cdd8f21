import type { Effort } from '../../src/contract/model.js';

/** Our levels and those that only agents have, from least to most. Each has the names that agents give it. */
const LEVELS = [['none', 'off'], ['minimal'], ['low'], ['medium'], ['high'], ['xhigh'], ['max']];

/** Every name for a level, from the nearest to the farthest. Of two that are as near, the higher comes first. */
export function nearestFirst(effort: Effort): string[] {
  const wanted = LEVELS.findIndex((names) => names.includes(effort));
  const distance = (names: string[]): number => Math.abs(LEVELS.indexOf(names) - wanted);
  return LEVELS.toReversed()
    .sort((a, b) => distance(a) - distance(b))
    .flat();
}

/** The one of an agent's own levels that is nearest to ours. */
export const nearestEffort = (effort: Effort, offered: readonly string[]): string | undefined =>
  nearestFirst(effort).flatMap((name) => offered.filter((each) => each.toLowerCase() === name))[0];
