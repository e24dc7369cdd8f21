import { spawn } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { POLL_MS, type State } from './state.js';

/** Starts `offshoot resume` in a session of its own. Resolves once that has the run, or with false if it gave up. */
export async function detach(state: State, run: string): Promise<boolean> {
  const main = fileURLToPath(new URL('main.js', import.meta.url));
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
