import type { SubagentResult } from '../../contract/result.js';
import type { AgentCall, CallOutcome } from '../../contract/workflow.js';
import { isSchemaFailure } from '../turn/acceptance.js';

/** As in Claude Code, an agent that fails gives null, but one that cannot fit its schema throws. */
export function outcomeOf(result: SubagentResult, { whole }: AgentCall): CallOutcome {
  const { stopReason, structured, output, diagnostic, artifacts, endedAt: at = 0 } = result;
  if (whole)
    return { at, value: { ...result, branch: artifacts.find((each) => each.type === 'branch')?.name ?? null } };
  if (isSchemaFailure(result)) return { at, error: diagnostic ?? '' };
  return { at, value: stopReason === 'completed' ? (structured ?? output) : null };
}
