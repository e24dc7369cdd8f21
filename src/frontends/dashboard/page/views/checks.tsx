import type { VNode } from 'preact';
import type { CheckPlan } from '../../../../contract/check.js';
import type { LoggedEvent } from '../../../../contract/log.js';
import { Text } from './text.js';

/** Each round of a child's check, over all its attempts and turns. The last one is open. */
export function Checks({ check, events }: { check: CheckPlan; events: LoggedEvent[] }): VNode {
  const rounds = events.filter((event) => event.type === 'checked');
  return (
    <div class="panel" role="tabpanel" aria-label="Checks">
      <Text class="printed" text={`$ ${check.shown}`} />
      {check.protect.length > 0 && <p class="muted">Protected: {check.protect.join(', ')}</p>}
      {rounds.map((round) => (
        <details key={round.seq} class="call" open={round === rounds.at(-1)}>
          <summary>
            <i class="dot" data-status={round.passed ? 'completed' : 'check-failed'} />
            <b>Round {round.rounds}</b>
            <span class="muted">of {check.rounds}</span>
            <small>{round.passed ? 'passed' : 'failed'}</small>
          </summary>
          <Text class="printed" text={round.output || 'It printed nothing.'} />
        </details>
      ))}
      {rounds.length === 0 && <p class="empty">The check runs once the child has answered.</p>}
    </div>
  );
}
