import type { Config } from '../../../config/schema.js';
import { EXIT } from '../exit.js';
import { type CommandContext, supervise } from '../supervise.js';

/** Runs one of a command's several phases on a new runtime. Returns false, and sets the exit status, after a signal. */
export async function runPhase(config: Config, work: (context: CommandContext) => Promise<void>): Promise<boolean> {
  await supervise(config, (context) => work(context).then(() => EXIT.ok));
  if (process.exitCode === EXIT.stopped) return false;
  process.exitCode = undefined;
  return true;
}
