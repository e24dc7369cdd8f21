import { invalid } from '../../contract/errors.js';
import { resumeInBackground } from './background.js';
import { EXIT } from './exit.js';
import { formatOf, type OutputFlags, outputWords } from './flags.js';
import { note, print } from './output/streams.js';
import { counted, jsonLine } from './output/text.js';
import { StateFolder } from './state-folder.js';
import type { CommandContext } from './supervise.js';

export function refuseCsv(flags: OutputFlags & { detach?: boolean }): void {
  if (flags.detach && flags.output !== undefined)
    throw invalid(
      "--detach prints only the run's id. For a file, follow it with: offshoot results --wait --output FILE",
    );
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
