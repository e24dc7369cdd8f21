import type { VNode } from 'preact';
import type { CheckPlan, CheckRound } from '../../../../contract/check.js';
import { useFetched } from '../fetched.js';
import { Text } from './text.js';

/** Each round of a child's check, over all its attempts and turns. The last one is open. */
export function Checks({ id, check, count }: { id: string; check: CheckPlan; count: number }): VNode {
  const { value: { rounds = [] } = {}, problem } = useFetched<{ rounds: CheckRound[] }>(`children/${id}/checks`, count);
  const hasTurns = rounds.some(({ turn }) => turn > 1);
  return (
    <div class="panel" role="tabpanel" aria-label="Checks">
      <Text class="printed" text={`$ ${check.shown}`} />
      {check.protect.length > 0 && <p class="muted">Protected: {check.protect.join(', ')}</p>}
      {rounds.map((round, place) => (
        <details key={place} class="call" open={round === rounds.at(-1)}>
          <summary>
            <i class="dot" data-status={round.passed ? 'completed' : 'check-failed'} />
            <b>Round {round.rounds}</b>
            <span class="muted clip">
              of {check.rounds} · {hasTurns && `turn ${round.turn} · `}attempt {round.attempt} ·{' '}
              {round.model ?? round.provider}
            </span>
            <small>{round.passed ? 'passed' : 'failed'}</small>
          </summary>
          <Text class="printed" text={round.output || 'It printed nothing.'} />
        </details>
      ))}
      {rounds.length === 0 && (
        <p class="empty">{problem || (count > 0 ? 'Loading…' : 'The check runs once the child has answered.')}</p>
      )}
    </div>
  );
}
