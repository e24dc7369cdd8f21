import { inBackground } from './detach.js';
import type { OutputFlags } from './flags.js';
import { report } from './report.js';
import type { CommandContext } from './supervise.js';

/** Does a run that has just been stored, here or in the background. Gives the exit status. */
export function carryOut(
  context: CommandContext,
  { run, tasks }: { run: string; tasks: number },
  flags: OutputFlags & { detach?: boolean },
  announce?: (run: string) => void,
): Promise<number> {
  if (flags.detach) return inBackground(context, run, flags);
  announce?.(run);
  return report(context, { run, tasks, results: context.runtime.resume(run), flags });
}
