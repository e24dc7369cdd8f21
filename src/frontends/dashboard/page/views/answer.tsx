import type { VNode } from 'preact';
import type { SubagentResult } from '../../../../contract/result.js';
import { useFetched } from '../fetched.js';
import { count, counted } from '../format.js';
import { loaded } from '../state.js';
import { Value } from './value.js';

export const answerOf = ({ value, structured, output }: SubagentResult): unknown => value ?? structured ?? output;

/** What a workflow returned, or a reduce answered, after what that lacks. */
export function Answer({ result }: { result: SubagentResult }): VNode {
  const { stopReason, diagnostic, reduced, agents, notes = [] } = result;
  const unanswered = Object.values(agents?.unanswered ?? {}).reduce((sum, each) => sum + each, 0);
  const warnings = [
    stopReason !== 'completed' && `It ended as ${stopReason}. ${diagnostic ?? ''}`,
    reduced && reduced.failed > 0 && `It lacks ${counted(reduced.failed, 'task')} that failed.`,
    stopReason === 'completed' &&
      agents &&
      unanswered > 0 &&
      `${count(unanswered)} of its ${counted(agents.total, 'agent')} gave no answer.`,
    ...notes,
  ];
  const answer = answerOf(result);
  return (
    <>
      {warnings.filter(Boolean).map((text, place) => (
        <p key={place} class="diagnostic" data-status="timeout">
          {text}
        </p>
      ))}
      {answer === '' ? <p class="muted">It gave no answer.</p> : <Value value={answer} />}
    </>
  );
}

/** The answer of the whole run, once there is one. */
export function RunAnswer({ id }: { id: string }): VNode | null {
  const row = loaded.value.tree.rows.get(id);
  const result = useFetched<{ result: SubagentResult | null }>(`children/${id}/result`, row?.summary.endedAt).value
    ?.result;
  if (!result || row?.isOpen) return null;
  return (
    <details class="answer" open>
      <summary>Answer</summary>
      <section aria-label="Answer">
        <Answer result={result} />
      </section>
    </details>
  );
}
