import type { VNode } from 'preact';
import { type Budget, formatDuration, GUARDS } from '../../../../contract/budget.js';
import { allowanceOf, isRunCap, type SubagentResult, type SubagentStopReason } from '../../../../contract/result.js';
import { post } from '../client.js';
import { count } from '../format.js';
import { run, totals } from '../state.js';
import { Action } from './action.js';
import type { Answers } from './dialog.js';

const LIMITS: Record<keyof Budget, { label: string; write(limit: number): string }> = {
  timeout: { label: 'Time limit', write: formatDuration },
  maxSteps: { label: 'Step limit', write: count },
  tokens: { label: 'Token limit', write: count },
  cost: { label: 'Cost limit in dollars', write: String },
  memoryMb: { label: 'Memory limit in MB', write: count },
};

const LIMIT_BY_REASON: Partial<Record<SubagentStopReason, keyof Budget>> = {
  timeout: 'timeout',
  'max-steps': 'maxSteps',
  'token-budget': 'tokens',
  'cost-budget': 'cost',
};

/** Whether the run's cap is no longer the one that ended the task, and is not spent either. */
function hasRoom(unit: 'tokens' | 'cost', diagnostic: string): boolean {
  const cap = run.value?.budget[unit];
  return cap === undefined || (!diagnostic.includes(allowanceOf(unit, cap)) && totals.value[unit] < cap);
}

/** If the task ran out of something, this asks for a new limit first, and suggests twice the old one. */
export function Retry({ result, budget }: { result: SubagentResult; budget: Budget }): VNode {
  const { id, stopReason, diagnostic } = result;
  const retry = (body?: object): Promise<unknown> => post(`children/${id}/retry`, body);
  // Only the diagnostic, which names the setting to raise, tells whose limit it was, and that a crash was for memory.
  const name = LIMIT_BY_REASON[stopReason] ?? (diagnostic?.includes('budget.memoryMb') ? 'memoryMb' : undefined);
  const unit = isRunCap(diagnostic) && (name === 'tokens' || name === 'cost') ? name : undefined;
  if (!name || (unit && hasRoom(unit, diagnostic ?? ''))) return <Action label="Retry" act={() => retry()} />;

  const limits: Budget = unit ? { ...run.value?.budget } : { ...GUARDS, ...budget };
  const { label, write } = LIMITS[name];
  const old = limits[name];
  async function act(answers: Answers): Promise<unknown> {
    if (!unit) return retry({ budget: answers });
    await post(`runs/${result.run}/set`, { runBudget: answers });
    return retry();
  }
  const question = {
    title: unit ? "Raise the run's cap, and retry" : 'Retry with a new limit',
    text: `${old ? `${unit ? "The whole run's cap is" : 'Its limit was'} ${name === 'cost' ? '$' : ''}${write(old)}. ` : ''}The task goes on from its last step.`,
    confirm: 'Retry now',
    fields: [
      { name, label, value: old ? write(2 * Math.max(old, unit ? Number(totals.value[unit].toPrecision(2)) : 0)) : '' },
    ],
  };
  return <Action label="Retry" question={question} act={act} />;
}
