import type { Budget } from '../../../../contract/budget.js';
import type { LoggedEvent } from '../../../../contract/log.js';
import type { Row } from './row.js';

export type Use = Record<'steps' | 'ms' | 'tokens' | 'cost', number>;

export const renewsBudget = ({ type }: LoggedEvent): boolean => type === 'retry' || type === 'revised';

/**
 * What counts against a child's budget. Steps and time are those of its latest turn, and tokens and cost are for life
 * or since a retry or a revision. A limit that someone set covers descendants and waiting; a default covers the child's own work.
 */
export function useOf(row: Row, budget: Budget, events: LoggedEvent[], openUntil: number): Use {
  let isOpen = false;
  let turn = { at: 0, steps: 0 };
  let retriedAt = 0;
  for (const event of events) {
    if (renewsBudget(event)) retriedAt = event.at;
    if (event.type === 'retry' || (event.type === 'input' && !isOpen)) turn = { at: event.at, steps: 0 };
    if (event.type === 'retry' || event.type === 'input' || event.type === 'result') isOpen = event.type !== 'result';
    if (event.type === 'reply' || event.type === 'usage') turn.steps += event.usage?.steps ?? 0;
  }

  const spent = (each: Row, unit: 'tokens' | 'cost'): number =>
    each.spending.reduce((sum, mark) => sum + (mark.at >= retriedAt ? mark[unit] : 0), 0) +
    (budget[unit] === undefined ? 0 : each.children.reduce((sum, child) => sum + spent(child, unit), 0));
  const ms = row.segments
    .filter(({ activity }) => activity === 'running' || (activity === 'waiting' && budget.timeout !== undefined))
    .reduce((sum, { from, to }) => sum + (from >= turn.at ? (to ?? openUntil) - from : 0), 0);
  return { steps: turn.steps, ms, tokens: spent(row, 'tokens'), cost: spent(row, 'cost') };
}
