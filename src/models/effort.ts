import type { Effort } from '../contract/model.js';

/** Our levels and those that only others have, from least to most. Each has the names that are given to it. */
const LEVELS = [['none', 'off'], ['minimal'], ['low'], ['medium'], ['high'], ['xhigh'], ['max']];

/** The names of the levels that can stand in for one, nearest first. Of two as near, the cheaper comes first. */
export function nearestFirst(effort: Effort): string[] {
  const wanted = LEVELS.findIndex((names) => names.includes(effort));
  const distance = (names: string[]): number => Math.abs(LEVELS.indexOf(names) - wanted);
  // If any thinking was asked for, `none` is never chosen.
  return LEVELS.slice(effort === 'none' ? 0 : 1)
    .sort((a, b) => distance(a) - distance(b))
    .flat();
}

export const nearestOf = <Level extends string>(offered: readonly Level[], effort: Effort): Level | undefined =>
  nearestFirst(effort).flatMap((name) => offered.filter((each) => each.toLowerCase() === name))[0];
