import { GUARDS } from '../contract/budget.js';
import type { ToolCall, ToolOutput } from '../contract/message.js';
import type { Pool } from './pool.js';
import type { ToolScope } from './protocol.js';

const TIMEOUT_MS = 60_000;

/** Runs one file tool in a thread, for no child. Gives nothing if it crashes or takes too long. */
export async function callFileTool(
  pool: Pool,
  call: ToolCall,
  scope: ToolScope,
  memoryMb = GUARDS.memoryMb,
): Promise<ToolOutput | undefined> {
  const end = await pool.runForNoChild({ type: 'file-call', call, scope, memoryMb }, TIMEOUT_MS);
  return end.type === 'called' ? end.output : undefined;
}
