import type { VNode } from 'preact';
import type { RunView } from '../../api.js';
import { children, compact, count, dollars, duration, when } from '../format.js';
import { counts, lifetime, loaded, series, totals } from '../state.js';
import { Action } from './action.js';
import { Chart } from './chart.js';

export function Overview({ run }: { run: RunView }): VNode {
  const { tokens, cost, subscriptionCost, estimated } = totals.value;
  const { budget, state } = run;
  const all = [...counts.value.values()].reduce((sum, each) => sum + each, 0);
  const waiting = counts.value.get('waiting') ?? 0;
  const peak = Math.max(...series.value.running);
  const about = estimated ? '~' : '';
  return (
    <header class="overview">
      <div class="title">
        <h1>
          Run <code>{run.id}</code>
        </h1>
        <span class="badge" data-status={state}>
          {state}
        </span>
        <span class="muted clip">
          {loaded.value.isWhole ? children(all) : `loading… ${count(all)}`} ·{' '}
          {duration(lifetime.value.to - lifetime.value.from)} · started {when(run.createdAt)}
        </span>
        {state === 'suspended' && <code class="muted">offshoot resume {run.id}</code>}
        {(state === 'running' || state === 'suspended') && (
          <Action key={run.id} label="Kill run" confirm="Kill every child?" path={`runs/${run.id}/kill`} />
        )}
      </div>
      <div class="cards">
        <Card
          value={`${count(counts.value.get('running') ?? 0)} running`}
          aside={waiting > 0 ? `${count(waiting)} waiting` : peak > 0 ? `peak ${count(peak)}` : ''}
        >
          <Chart names={['running', 'waiting']} format={count} />
        </Card>
        <Card value={`${about}${compact(tokens)} tokens`} aside={share(tokens, budget.tokens, compact)}>
          <Chart names={['tokens']} cap={budget.tokens} format={compact} />
        </Card>
        <Card
          value={`${about}${dollars(cost)} ${subscriptionCost > 0 ? 'at API prices' : 'spent'}`}
          aside={cost === 0 && tokens > 0 ? 'no price known' : share(cost, budget.cost, dollars)}
        >
          <Chart names={['cost']} cap={budget.cost} format={dollars} />
        </Card>
      </div>
    </header>
  );
}

const share = (used: number, cap: number | undefined, format: (value: number) => string): string =>
  cap === undefined ? 'no cap' : `${Math.round((100 * used) / cap)}% of ${format(cap)}`;

function Card({ value, aside, children }: { value: string; aside: string; children: VNode }): VNode {
  return (
    <section class="card">
      <h2>
        {value} <small class="clip">{aside}</small>
      </h2>
      {children}
    </section>
  );
}
