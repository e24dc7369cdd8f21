import { branchIn, EMPTY_REPLY, type SubagentResult } from '../../contract/result.js';
import type { AgentCall, CallOutcome } from '../../contract/workflow.js';
import { isSchemaFailure } from '../turn/acceptance.js';

/** As in Claude Code, an agent that fails gives null, one that says nothing gives '', and one that cannot fit its schema throws. */
export function outcomeOf(result: SubagentResult, { whole, options }: AgentCall): CallOutcome {
  const { stopReason, structured, output, diagnostic, artifacts, endedAt: at = 0 } = result;
  if (whole) return { at, value: { ...result, branch: branchIn(artifacts) ?? null } };
  if (isSchemaFailure(result)) return { at, error: diagnostic ?? '' };
  if (diagnostic?.startsWith(EMPTY_REPLY))
    return (options.schema ?? options.outputSchema) ? { at, error: diagnostic } : { at, value: '' };
  return { at, value: stopReason === 'completed' ? (structured ?? output) : null };
}
