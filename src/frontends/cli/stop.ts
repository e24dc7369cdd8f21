import type { Config } from '../../config/schema.js';
import { SubagentError } from '../../contract/errors.js';
import type { Runtime } from '../../contract/runtime.js';
import { EXIT } from './exit.js';
import type { StateFolder } from './state-folder.js';
import { supervise } from './supervise.js';

/** Stopping must work from a terminal that lacks the run's key, and after its config file has broken. */
export async function stopWith(
  state: StateFolder,
  run: string,
  stop: (runtime: Runtime) => Promise<void>,
): Promise<void> {
  const stopOn = (config: Config): Promise<void> =>
    supervise(config, ({ runtime }) => stop(runtime).then(() => EXIT.ok));
  // A live run's owner does the work, so nothing of its config need be started here.
  if (await state.view.hasOwner(run)) return stopOn(state.bare);
  try {
    await stopOn(await state.configOf(run));
  } catch (error) {
    if (!(error instanceof SubagentError)) throw error;
    await stopOn(state.bare);
  }
}
