import type { VNode } from 'preact';
import { STOP_REASONS } from '../../../../contract/result.js';
import { compact, count, dollars } from '../format.js';
import type { Phase } from '../model/phases.js';
import type { Status } from '../model/row.js';
import { chosenPhase, phases, show } from '../state.js';
import { Label } from './label.js';
import { Progress, STATUS_ORDER } from './progress.js';

const FAILURES = STOP_REASONS.filter((reason) => reason !== 'completed');

/** How far each phase of the run's workflows has come. Pressing one lists only its agents. */
export function Phases(): VNode | null {
  if (phases.value.length === 0) return null;
  return (
    <section class="phases" aria-label="Phases">
      {phases.value.map((phase) => (
        <PhaseCard key={phase.title} {...phase} />
      ))}
    </section>
  );
}

function PhaseCard({ title, agents, tokens, cost }: Phase): VNode {
  const isChosen = chosenPhase.value === title;
  const sizeOf = (status: Status): number => agents.get(status) ?? 0;
  const sum = (statuses: Status[]): number => statuses.reduce((all, status) => all + sizeOf(status), 0);
  const facts = [
    `${count(sizeOf('completed'))} of ${count(sum(STATUS_ORDER))} done`,
    sum(FAILURES) > 0 && `${count(sum(FAILURES))} failed`,
    cost > 0 ? dollars(cost) : tokens > 0 && `${compact(tokens)} tokens`,
  ];
  return (
    <button type="button" aria-pressed={isChosen} onClick={() => show({ phase: isChosen ? undefined : title })}>
      <Label text={title} /> <small>{facts.filter(Boolean).join(' · ')}</small>
      <Progress sizeOf={sizeOf} />
    </button>
  );
}
