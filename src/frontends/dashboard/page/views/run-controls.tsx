import type { VNode } from 'preact';
import type { RunView } from '../../api.js';
import { post } from '../client.js';
import { count } from '../format.js';
import { Action } from './action.js';
import type { Answers, Question } from './dialog.js';
import { Tell } from './tell.js';

const KILL: Question = {
  title: 'Kill this run?',
  text: 'Every unfinished child ends as aborted. To stop for now and go on later, pause the run instead.',
  confirm: 'Kill every child',
};

export function RunControls({ run }: { run: RunView }): VNode {
  const { id, state, budget, concurrency } = run;
  const isUnfinished = state === 'running' || state === 'suspended';
  const now = {
    concurrency: concurrency?.toString(),
    cost: budget.cost?.toString(),
    tokens: budget.tokens === undefined ? undefined : count(budget.tokens),
  };
  const limits: Question = {
    title: "The run's limits",
    text: 'They apply at once, and to any later resume or retry. Empty a cap to take it away.',
    confirm: 'Apply',
    fields: [
      {
        name: 'concurrency',
        label: 'Children at work at once',
        value: now.concurrency ?? '',
        placeholder: now.concurrency ? `stays at ${now.concurrency}` : 'as configured',
      },
      { name: 'cost', label: 'Cost cap in dollars', value: now.cost ?? '', placeholder: 'none' },
      { name: 'tokens', label: 'Token cap', value: now.tokens ?? '', placeholder: 'none' },
    ],
  };
  function set(answers: Answers): Promise<unknown> {
    const changed = Object.entries(now).flatMap(([name, old]) =>
      answers[name] === old ? [] : [[name, answers[name] ?? null]],
    );
    const { concurrency, ...runBudget } = Object.fromEntries(changed);
    return post(`runs/${id}/set`, { concurrency: concurrency ?? undefined, runBudget });
  }
  return (
    <div class="actions">
      {state === 'running' && <Action label="Pause" act={() => post(`runs/${id}/pause`)} />}
      {state === 'suspended' && <Action label="Resume" act={() => post(`runs/${id}/resume`)} />}
      {isUnfinished && <Tell whom="runs" id={id} />}
      <Action label="Limits" question={limits} act={set} />
      {isUnfinished && <Action label="Kill run" question={KILL} act={() => post(`runs/${id}/kill`)} />}
    </div>
  );
}
