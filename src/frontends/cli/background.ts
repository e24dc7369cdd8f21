import { spawn } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../util/errors.js';
import { load } from '../../util/files/paths.js';
import { EXIT } from './exit.js';
import { POLL_MS, type StateFolder } from './state-folder.js';

const MAX_ERROR_CHARS = 4000;

/**
 * Starts `offshoot resume` with these `words`. Resolves once the run is going, or else with the process's exit `status`.
 * If it left the run unfinished, `failure` is its error, or else all that it printed.
 */
export async function resumeInBackground(
  state: StateFolder,
  run: string,
  words: string[],
): Promise<{ status: number | null | undefined; failure?: string }> {
  const main = load.resolve('#built/src/frontends/cli/main');
  const args = [main, 'resume', run, '--json', '--state', state.folder, ...words];
  const child = spawn(process.execPath, args, {
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
    windowsHide: true,
  });
  let errors = '';
  let status: number | null | undefined;
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    errors = (errors + text).slice(-MAX_ERROR_CHARS);
  });
  child.on('error', (error) => {
    errors = messageOf(error);
    status = null;
  });
  child.on('close', (code) => {
    status = code;
  });
  // Until then, `results --wait` would take the run for a suspended one.
  while (status === undefined && (await state.stateOf(run)) !== 'running') await setTimeout(POLL_MS / 4);
  child.stderr?.destroy();
  child.unref();

  const hasFailed = status === EXIT.refused || (status !== undefined && (await state.stateOf(run)) === 'suspended');
  // The run's open questions may come before it.
  const failure = errors.slice(Math.max(0, errors.search(/^offshoot: /m))).trimEnd();
  return { status, ...(hasFailed && { failure }) };
}
