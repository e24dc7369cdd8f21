// How the bash tool is confined on this machine.
import type { Sandbox } from '../../contract/policy.js';
import type { Processes } from '../../process/processes.js';
import type { ProcessOptions } from '../../process/supervised.js';
import { type Confinement, canConfine, confine } from './confine.js';
import type { Confiner } from './proof.js';

export const NEEDS_BUBBLEWRAP =
  process.platform === 'win32'
    ? 'Windows itself has no way to do that, so run Offshoot in WSL2'
    : 'that needs Linux, bubblewrap (`apt install bubblewrap`) and user namespaces';

const onMacOS: Confiner = async (...command) => (await import('./macos.js')).confineOnMacOS(...command);

/** We cannot test on macOS, so there confinement is used only once it has passed a trial. */
let trial: { done: Promise<void>; fault: string | undefined } | undefined;

/** Call it before `whyNotConfined`. Off macOS it does nothing. */
export async function tryConfinement(processes: Processes): Promise<void> {
  if (process.platform !== 'darwin') return;
  const run = async (): Promise<void> => {
    const fault = await (await import('./proof.js')).faultOf(onMacOS, processes);
    if (trial) trial.fault = fault;
  };
  trial ??= { done: run(), fault: 'its trial has not ended' };
  await trial.done;
}

export function whyNotConfined(): string | undefined {
  if (trial) return trial.fault;
  return canConfine() ? undefined : NEEDS_BUBBLEWRAP;
}

/** Whether a command under this sandbox sees its worktree at the path of the user's checkout. */
export const movesFolders = (sandbox: Sandbox): boolean => sandbox !== 'full-access' && process.platform === 'linux';

export async function confineCommand(
  options: ProcessOptions & { cwd: string },
  confinement: Confinement,
): Promise<ProcessOptions> {
  const { processes, sandbox, rules } = confinement;
  await tryConfinement(processes);
  const fault = whyNotConfined();
  if (fault) throw new Error(`Commands cannot be confined here: ${fault}.`);
  return trial ? onMacOS(options, { cwd: options.cwd, sandbox, rules }, processes) : confine(options, confinement);
}
