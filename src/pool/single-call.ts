import { GUARDS } from '../contract/budget.js';
import type { ToolCall, ToolOutput } from '../contract/message.js';
import type { Pool } from './pool.js';
import type { ToolScope } from './protocol.js';

export const SINGLE_CALL_MS = 60_000;

/** Runs one call of a file tool, or of a tool in `scope.modules`, in a thread, for no child. Gives nothing if it crashes or takes too long. */
export async function runSingleCall(
  pool: Pool,
  call: ToolCall,
  scope: ToolScope,
  memoryMb = GUARDS.memoryMb,
): Promise<ToolOutput | undefined> {
  const end = await pool.runForNoChild({ type: 'single-call', call, scope, memoryMb }, SINGLE_CALL_MS);
  return end.type === 'called' ? end.output : undefined;
}
