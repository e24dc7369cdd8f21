import { SubagentError } from '../contract/errors.js';
import type { Runtime } from '../contract/runtime.js';
import { EXIT } from './exit.js';
import type { State } from './state.js';
import { supervise } from './supervise.js';

/** Stopping must work from a terminal that lacks the run's key, and after its config file has broken. */
export async function stopWith(state: State, run: string, stop: (runtime: Runtime) => Promise<void>): Promise<void> {
  const config = await state.configOf(run).catch((error) => {
    if (error instanceof SubagentError) return state.bare;
    throw error;
  });
  await supervise(config, ({ runtime }) => stop(runtime).then(() => EXIT.ok));
}
