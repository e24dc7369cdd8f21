import type { VNode } from 'preact';
import { type Budget, GUARDS } from '../../../../contract/budget.js';
import type { LoggedEvent } from '../../../../contract/log.js';
import { tokensOf } from '../../../../contract/usage.js';
import { children, compact, count, dollars, duration } from '../format.js';
import type { Row } from '../model/row.js';
import { useOf } from '../model/use.js';
import { isLive, loaded, openUntil } from '../state.js';

export function Meters({ row, budget, events }: { row: Row; budget: Budget; events: LoggedEvent[] }): VNode {
  // Its descendants' spending counts too, so this follows the whole tree.
  const use = useOf(loaded.value.tree.rows.get(row.id) ?? row, budget, events, openUntil(row));
  return (
    <dl class="meters">
      <Meter name="Steps" used={use.steps} limit={budget.maxSteps ?? GUARDS.maxSteps} format={count} />
      <Meter name="Tokens" used={use.tokens} limit={budget.tokens ?? GUARDS.tokens} format={compact} />
      <Meter
        name="Time"
        used={use.ms}
        limit={budget.timeout ?? GUARDS.timeout}
        format={duration}
        shown={timeOf(row, use.ms)}
      />
      <Meter name="Cost" used={use.cost} limit={budget.cost} format={dollars} />
    </dl>
  );
}

/** A process that dies stores no last time, so only what came before its last event is known. */
export function timeOf(row: Row, ms: number): string {
  if (!row.wasCutOff(isLive.value)) return duration(ms);
  return ms < 1000 ? 'unknown' : `≥ ${duration(ms)}`;
}

export function TreeTotal({ row }: { row: Row }): VNode | null {
  const { descendants, total, summary } = loaded.value.tree.rows.get(row.id) ?? row;
  const amount = (tokens: number, cost: number): string =>
    `${compact(tokens)} tokens${total.cost > 0 ? `, ${dollars(cost)}` : ''}`;
  const own = tokensOf(summary.usage);
  if (descendants === 0) return null;
  return (
    <p class="muted">
      With the {children(descendants)} under it: <b>{amount(total.tokens, total.cost)}</b>.
      {own > 0 && ` By itself: ${amount(own, summary.usage.cost)}.`}
    </p>
  );
}

interface MeterProps {
  name: string;
  used: number;
  limit: number | undefined;
  format(value: number): string;
  /** In place of the figure that `used` would give. */
  shown?: string;
}

function Meter({ name, used, limit, format, shown = format(used) }: MeterProps): VNode {
  const share = limit === undefined ? 0 : Math.min(1, used / limit);
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        {shown}
        {limit !== undefined && <small> / {format(limit)}</small>}
        <span class="progress">
          <i
            data-status={share < 0.9 ? 'running' : 'timeout'}
            hidden={share === 0}
            style={{ width: `${100 * share}%` }}
          />
        </span>
      </dd>
    </div>
  );
}
