import { existsSync } from 'node:fs';
import { GUARDS } from '../contract/budget.js';
import { invalid } from '../contract/errors.js';
import type { ToolDefinition } from '../contract/tool.js';
import type { Processes } from '../process/processes.js';
import type { Pool } from './pool.js';

const LOAD_TIMEOUT_MS = 60_000;

/** Learns what the user's tools modules offer. They are loaded in a thread, since user code never runs here. */
export async function describeUserTools(
  pool: Pool,
  processes: Processes,
  modules: string[],
  memoryMb = GUARDS.memoryMb,
): Promise<ToolDefinition[]> {
  if (modules.length === 0) return [];
  const missing = modules.find((file) => !existsSync(file));
  if (missing) throw invalid(`tools: ${missing} does not exist.`);

  const end = await pool.runForNoChild({ type: 'describe', modules, memoryMb }, LOAD_TIMEOUT_MS);
  if (end.type === 'described') return end.tools;
  const cause = 'cause' in end ? end.cause : `it was still loading after ${LOAD_TIMEOUT_MS / 1000}s`;
  const file = modules.find((each) => cause.startsWith(each));
  const where =
    file?.endsWith('js') && cause.includes(': SyntaxError: ') ? await syntaxErrorLine(processes, file) : undefined;
  throw invalid(
    `A tools module failed to load: ${file ? cause.replace(`${file}: `, `${where ?? file}: `) : `${modules.join(', ')}: ${cause}`}`,
  );
}

/** `import` does not say where a syntax error is, but `node --check` does, and runs nothing. */
async function syntaxErrorLine(processes: Processes, file: string): Promise<string | undefined> {
  const check = processes.start({ command: process.execPath, args: ['--check', file], env: {} });
  await check.exited;
  return /^.+:\d+$/m.exec(check.errorTail())?.[0];
}
