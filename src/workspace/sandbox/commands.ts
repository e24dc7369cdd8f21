// How the bash tool is confined on this machine.
import type { Sandbox } from '../../contract/policy.js';
import type { Processes } from '../../process/processes.js';
import { bubblewrap } from './bubblewrap.js';
import { confine } from './confine.js';
import type { Confiner } from './confinement.js';
import type { TrialResult } from './proof.js';

const onMacOS: Confiner = async (...command) => (await import('./macos.js')).confineOnMacOS(...command);

/** We cannot test on macOS, so there confinement is used only once it has passed a trial. */
let trial: { done: Promise<void>; result: TrialResult } | undefined;

/** Call it before `whyNotConfined` and `whatCommandsLack`. Off macOS it does nothing. */
export async function tryConfinement(processes: Processes): Promise<void> {
  if (process.platform !== 'darwin') return;
  const run = async (): Promise<void> => {
    const result = await (await import('./proof.js')).runTrial(onMacOS, processes);
    if (trial) trial.result = result;
  };
  trial ??= { done: run(), result: { fault: 'its trial has not ended' } };
  await trial.done;
}

export const whyNotConfined = (): string | undefined => (trial?.result ?? bubblewrap()).fault;

/** A sentence on what real commands do that a confined one could not. */
export const whatCommandsLack = (): string | undefined => trial?.result.lack;

/** Whether a command under this sandbox sees its worktree at the path of the user's checkout. */
export const movesFolders = (sandbox: Sandbox): boolean => sandbox !== 'full-access' && process.platform === 'linux';

export const confineCommand: Confiner = async (options, confinement) => {
  await tryConfinement(confinement.processes);
  const fault = whyNotConfined();
  if (fault) throw new Error(`Commands cannot be confined here: ${fault}.`);
  return (trial ? onMacOS : confine)(options, confinement);
};
