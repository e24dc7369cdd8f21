import { spawn } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { invalid, messageOf } from '../contract/errors.js';
import { load } from '../files/paths.js';
import { EXIT } from './exit.js';
import { formatOf, type OutputFlags, outputWords } from './flags.js';
import { note, print } from './output/streams.js';
import { counted, jsonLine } from './output/text.js';
import { POLL_MS, StateFolder } from './state-folder.js';
import type { CommandContext } from './supervise.js';

const MAX_ERROR_CHARS = 4000;

export function refuseCsv(flags: OutputFlags & { detach?: boolean }): void {
  if (flags.detach && flags.format === 'csv')
    throw invalid("--detach prints only the run's id. For CSV, follow it with: offshoot results --wait --format csv");
}

/** Starts `offshoot resume` in the background with these `words`, and says so once the run is going. Gives the exit status. */
export async function detach(
  state: StateFolder,
  run: string,
  flags: OutputFlags,
  words: string[] = [],
): Promise<number> {
  const { status, failure } = await resumeInBackground(state, run, words);
  if (failure === undefined)
    return announce(state, run, flags, status === undefined ? 'is going on in the background' : 'has ended');
  note(`${failure}\noffshoot: The background process ended. The run is stored: ${state.command(`resume ${run}`)}`);
  return status === EXIT.refused ? EXIT.refused : EXIT.incomplete;
}

/**
 * Resolves once the run is going, or else with the process's exit `status`. If it left the run unfinished, `failure` is
 * what it printed.
 */
export async function resumeInBackground(
  state: StateFolder,
  run: string,
  words: string[],
): Promise<{ status: number | null | undefined; failure?: string }> {
  const main = load.resolve('#built/src/cli/main');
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
  return { status, ...(hasFailed && { failure: errors.trimEnd() }) };
}

/** Prints the run's id, and how to get its results. */
export async function announce(state: StateFolder, run: string, flags: OutputFlags, how: string): Promise<number> {
  const { tasks } = state.store.counts(run);
  await print(formatOf(flags) === 'json' ? jsonLine({ run, tasks }) : `${run}\n`);
  const results = state.command(['results', run, '--wait', ...outputWords(flags)].join(' '));
  note(`The run of ${counted(tasks, 'task')} ${how}. For its results: ${results}`);
  return EXIT.ok;
}

/** For a run that has just been stored. */
export async function inBackground(
  { runtime, config }: CommandContext,
  run: string,
  flags: OutputFlags,
): Promise<number> {
  await runtime.suspend();
  return detach(await StateFolder.open({ state: config.state }), run, flags);
}
