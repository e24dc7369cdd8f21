import type { VNode } from 'preact';
import { type Budget, GUARDS } from '../../../contract/budget.js';
import type { LoggedEvent } from '../../../contract/log.js';
import { compact, count, dollars, duration } from '../format.js';
import type { Row } from '../model/row.js';
import { useOf } from '../model/use.js';
import { loaded, openUntil } from '../state.js';

export function Meters({ row, budget, events }: { row: Row; budget: Budget; events: LoggedEvent[] }): VNode {
  // Its descendants' spending counts too, so this follows the whole tree.
  const use = useOf(loaded.value.tree.rows.get(row.id) ?? row, budget, events, openUntil(row));
  return (
    <dl class="meters">
      <Meter name="Steps" used={use.steps} limit={budget.maxSteps ?? GUARDS.maxSteps} format={count} />
      <Meter name="Tokens" used={use.tokens} limit={budget.tokens ?? GUARDS.tokens} format={compact} />
      <Meter name="Time" used={use.ms} limit={budget.timeout ?? GUARDS.timeout} format={duration} />
      <Meter name="Cost" used={use.cost} limit={budget.cost} format={dollars} />
    </dl>
  );
}

interface MeterProps {
  name: string;
  used: number;
  limit: number | undefined;
  format(value: number): string;
}

function Meter({ name, used, limit, format }: MeterProps): VNode {
  const share = limit === undefined ? 0 : Math.min(1, used / limit);
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        {format(used)}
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
