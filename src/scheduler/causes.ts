import type { BackendTrouble } from '../contract/backend.js';
import { formatDuration } from '../contract/budget.js';
import type { ModelFailure, Reply } from '../contract/model.js';
import { allowanceOf, type StopCause, type SubagentResult } from '../contract/result.js';
import { oneLine } from '../util/text.js';
import type { Allowance } from './allowance.js';

export const aborted = (diagnostic: string): StopCause => ({ stopReason: 'aborted', diagnostic });

export const timedOut = (limit: number): StopCause => ({
  stopReason: 'timeout',
  diagnostic: `Its ${formatDuration(limit)} ran out; raise budget.timeout, or give it less to do.`,
});

export const outOfSteps = (maxSteps: number): StopCause => ({
  stopReason: 'max-steps',
  diagnostic: `It needed more than ${maxSteps} step${maxSteps === 1 ? '' : 's'}; raise budget.maxSteps, or give it less to do.`,
});

export function outOfAllowance({ unit, limit, holder }: Allowance, childId: string): StopCause {
  const [whose, setting] =
    holder.kind === 'run'
      ? ["The run's", 'runBudget']
      : [holder.id === childId ? 'Its' : `Its ancestor ${holder.id}'s`, 'budget'];
  return {
    stopReason: unit === 'tokens' ? 'token-budget' : 'cost-budget',
    diagnostic: `${whose} ${allowanceOf(unit, limit)} too little left to go on; raise ${setting}.${unit}.`,
  };
}

export function unfinished({ finish, reason }: Reply): StopCause {
  const why = reason && oneLine(reason, 400).replace(/\.$/, '');
  if (finish === 'refusal') {
    const diagnostic = `The model declined the task${why ? ` (${why})` : ''}; reword it, or try another model.`;
    return { stopReason: 'refusal', diagnostic };
  }
  const diagnostic =
    finish === 'window'
      ? "The context window filled up in mid-reply; give it less to read, ask for a shorter answer, or enlarge the model's context."
      : why
        ? `The model cut its reply short (${why}); ask for a shorter answer, or set maxOutputTokens if it can write more.`
        : "The model cut its reply short; raise the model's maxOutputTokens, or ask for a shorter answer.";
  return { stopReason: 'max-tokens', diagnostic };
}

const REMEDIES: Record<ModelFailure['kind'], string> = {
  'rate-limit': "check the account's limits",
  transient: 'retrying did not help, so try again later',
  unreachable: "check the model's baseUrl, and that its server is running",
  unavailable: "check the model's name, its key and the account's quota",
  context: 'give it less to read, or a model with a larger context',
  'output-limit': "lower the model's maxOutputTokens",
  'cut-prompt':
    "raise the server's context (for Ollama, OLLAMA_CONTEXT_LENGTH or num_ctx), and set the model's contextWindow to match",
  rejected: "check the model's settings",
};

export const modelFailed = ({ kind, message }: ModelFailure): StopCause => ({
  stopReason: kind === 'context' || kind === 'cut-prompt' ? 'max-tokens' : 'error',
  diagnostic: `${oneLine(message, 600).replace(/\.$/, '')}; ${REMEDIES[kind]}.`,
});

/** What a failed call says about its backend, if anything. One that had begun to answer is at least alive. */
export function troubleOf({ kind, retryAfterMs, billed, mayBeOwn }: ModelFailure): BackendTrouble | undefined {
  if (kind === 'rate-limit') return { kind: 'limited', retryAfterMs };
  if (kind === 'unavailable' && !mayBeOwn) return { kind: 'refusing' };
  if (billed) return undefined;
  if (kind === 'unreachable') return { kind: 'down', retryAfterMs };
  return kind === 'transient' ? { kind: 'failing', retryAfterMs } : undefined;
}

/** `until` is the time that the backend named. */
export function outageOutlasted(said: string, maxWait: number, until: string | undefined): StopCause {
  const limit = `maxWait (${formatDuration(maxWait)})`;
  const what = until
    ? `The backend asks to wait until ${until}, which is past ${limit}`
    : `The backend served nobody within ${limit}`;
  return { stopReason: 'error', diagnostic: `${what}; raise that, or try later. Its last failure: ${said}` };
}

/** Whether a request was too large for the model's context, as opposed to its reply being too long. */
export const isOutOfContext = ({
  stopReason,
  diagnostic,
}: Pick<SubagentResult, 'stopReason' | 'diagnostic'>): boolean =>
  stopReason === 'max-tokens' && /\bcontext\b/.test(diagnostic ?? '');
