import { spawn } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { load } from '../files/paths.js';
import { POLL_MS, type StateFolder } from './state-folder.js';

/** Starts `offshoot resume` in the background. Resolves once that owns the run, or with false if it ended early. */
export async function detach(state: StateFolder, run: string): Promise<boolean> {
  const main = load.resolve('#built/src/cli/main');
  const args = [main, 'resume', run, '--json', '--state', state.folder];
  const child = spawn(process.execPath, args, { detached: true, stdio: 'ignore', windowsHide: true });
  let gone = false;
  for (const event of ['error', 'exit']) {
    child.once(event, () => {
      gone = true;
    });
  }
  child.unref();
  // Until then, `results --wait` would take the run for a suspended one.
  while (!gone && !(await state.isLive(run))) await setTimeout(POLL_MS / 4);
  return !gone || !state.store.hasOpenTurns(run);
}
