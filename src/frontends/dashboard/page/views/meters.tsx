import type { VNode } from 'preact';
import { type Budget, GUARDS } from '../../../../contract/budget.js';
import type { LoggedEvent } from '../../../../contract/log.js';
import { tokensOf } from '../../../../contract/usage.js';
import { children, compact, count, dollars, duration } from '../format.js';
import type { Row } from '../model/row.js';
import { renewsBudget, useOf } from '../model/use.js';
import { FIGURES, isLive, loaded, openUntil } from '../state.js';

/** After a retry or a revision, the figures are those of the child's row, and its limits count only the latest part. */
export function Meters({ row, budget, events }: { row: Row; budget: Budget; events: LoggedEvent[] }): VNode {
  // Its descendants' spending counts too, so this follows the whole tree.
  const use = useOf(loaded.value.tree.rows.get(row.id) ?? row, budget, events, openUntil(row));
  const { maxSteps, tokens, timeout } = { ...GUARDS, ...budget };
  const meters = [
    { name: 'Steps', used: use.steps, all: row.summary.usage.steps, limit: maxSteps, format: count },
    { name: 'Tokens', used: use.tokens, all: row.total.tokens, limit: tokens, format: compact },
    { name: 'Time', used: use.ms, all: FIGURES.time(row), limit: timeout, format: duration },
    { name: 'Cost', used: use.cost, all: row.total.cost, limit: budget.cost, format: dollars },
  ];
  const renewal = events.findLast(renewsBudget);
  const latest = meters.map(
    ({ name, used, limit, format }) =>
      `${name.toLowerCase()} ${format(used)}${limit === undefined ? '' : ` / ${format(limit)}`}`,
  );
  return (
    <>
      <dl class="meters">
        {meters.map(({ name, used, all, limit, format }) => {
          const figure = renewal ? all : used;
          const shown = name === 'Time' ? timeOf(row, figure) : format(figure);
          return (
            <Meter
              key={name}
              name={name}
              used={figure}
              limit={renewal ? undefined : limit}
              format={format}
              shown={shown}
            />
          );
        })}
      </dl>
      {renewal && (
        <p class="muted">
          Its limits count from its latest {renewal.type === 'retry' ? 'retry' : 'revision'}: {latest.join(', ')}.
        </p>
      )}
    </>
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
  shown: string;
}

function Meter({ name, used, limit, format, shown }: MeterProps): VNode {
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
