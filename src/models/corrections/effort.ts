import { EFFORTS, type Effort } from '../../contract/model.js';
import { nearestOf } from '../effort.js';
import type { Adjustment, Adjustments } from './adjustments.js';

const LISTED = /(?:supported (?:values|levels)|must be|should be|one of)(.{0,160})/i;

export function nearestEffort(wanted: Effort | undefined, adjustments: Adjustments): Effort | undefined {
  const left = EFFORTS.filter((level) => !adjustments.has(`no effort ${level}`));
  return wanted && nearestOf(left, wanted);
}

export const withoutEfforts = (levels: readonly Effort[]): Adjustment[] =>
  levels.map((level) => `no effort ${level}` as const);

/** The level that was sent is refused, and so is any that the complaint leaves out of a list. */
export function effortAdjustments(sent: Effort, complaint: string): Adjustment[] {
  if (/(unsupported|unknown) parameter|unrecognized request argument/i.test(complaint)) return withoutEfforts(EFFORTS);
  const words: string[] = LISTED.exec(complaint)?.[1]?.match(/\w+/g) ?? [];
  const listed = EFFORTS.filter((level) => words.includes(level));
  return withoutEfforts(EFFORTS.filter((level) => level === sent || (listed.length > 0 && !listed.includes(level))));
}
