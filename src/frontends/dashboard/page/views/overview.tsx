import type { VNode } from 'preact';
import type { RunDetails } from '../../api.js';
import { connection } from '../client.js';
import { compact, count, counted, dollars, duration, when } from '../format.js';
import { type Count, sizeOf } from '../model/tree.js';
import { counts, lifetime, loaded, peak, totals } from '../state.js';
import { Banners } from './banners.js';
import { Chart } from './chart.js';
import { RunControls } from './run-controls.js';

export function Overview({ run }: { run: RunDetails }): VNode {
  const { tokens, cost, subscriptionCost, estimated } = totals.value;
  const { budget, concurrency } = run;
  const state = run.state === 'running' && connection.value !== 'up' ? 'was running' : run.state;
  const waiting = sizeOf(counts.value.get('waiting'));
  const pace = [
    waiting > 0 && `${count(waiting)} waiting`,
    peak.value > 0 && `peak ${count(peak.value)}`,
    concurrency && `limit ${count(concurrency)}`,
  ];
  const about = estimated ? '~' : '';
  return (
    <header class="overview">
      <div class="title">
        <h1 class="clip">
          <bdi>{run.name ?? 'Run'}</bdi> <code class={run.name ? 'muted' : undefined}>{run.id}</code>
        </h1>
        <span class="badge" data-status={state}>
          {state}
        </span>
        <span class="muted clip">
          <Size /> · {duration(lifetime.value.to - lifetime.value.from)} · started {when(run.createdAt)}
        </span>
        <RunControls key={run.id} run={run} />
      </div>
      <Banners run={run} />
      <div class="cards">
        <Card value={`${count(sizeOf(counts.value.get('running')))} running`} aside={pace.filter(Boolean).join(' · ')}>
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

function Size(): VNode {
  const sum = (kind: keyof Count): number => [...counts.value.values()].reduce((all, each) => all + each[kind], 0);
  const [tasks, delegated] = [sum('tasks'), sum('delegated')];
  if (!loaded.value.isWhole) return <>loading… {count(tasks + delegated)}</>;
  if (delegated === 0) return <>{counted(tasks, 'task')}</>;
  return (
    <span title={'"offshoot results" lists the tasks. The delegated children are those that the tasks started.'}>
      {counted(tasks, 'task')} + {count(delegated)} delegated
    </span>
  );
}

const share = (used: number, cap: number | undefined, format: (value: number) => string): string =>
  cap === undefined ? 'no cap' : `${Math.round((100 * used) / cap)}% of ${format(cap)}`;

function Card({ value, aside, children }: { value: string; aside: string; children: VNode }): VNode {
  return (
    <section class="card">
      <h2>
        {value} <small>{aside}</small>
      </h2>
      {children}
    </section>
  );
}
