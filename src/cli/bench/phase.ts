import type { Config } from '../../config/schema.js';
import { EXIT } from '../exit.js';
import { type CommandContext, supervise } from '../supervise.js';

/** One of a command's several uses of a runtime. It says whether to go on, and sets an exit status only if not. */
export async function runPhase(config: Config, work: (context: CommandContext) => Promise<void>): Promise<boolean> {
  await supervise(config, (context) => work(context).then(() => EXIT.ok));
  if (process.exitCode === EXIT.stopped) return false;
  process.exitCode = undefined;
  return true;
}
