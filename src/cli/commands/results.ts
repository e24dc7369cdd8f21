import { setTimeout } from 'node:timers/promises';
import type { Command } from 'commander';
import type { SubagentResult } from '../../contract/result.js';
import { EXIT } from '../exit.js';
import { type CommonFlags, type OutputFlags, withOutputFlags } from '../flags.js';
import { note, outputGone } from '../output/streams.js';
import { ResultTally } from '../output/summary.js';
import { counted } from '../output/text.js';
import { printResults } from '../print-results.js';
import { POLL_MS, StateFolder } from '../state-folder.js';

type Flags = CommonFlags & OutputFlags & { wait?: boolean };

export function define(command: Command): void {
  command
    .description('Prints the results that a run has so far, one for each task. It starts nothing.')
    .argument('[run]', 'default: the latest')
    .option('--wait', 'print the rest as they come, until the run ends');
  withOutputFlags(command).action(results);
}

async function results(id: string | undefined, flags: Flags): Promise<void> {
  const state = await StateFolder.open(flags);
  const run = state.run(id).id;
  const tally = new ResultTally(state.store.counts(run).tasks);
  await printResults({ run, results: stored(state, run, flags.wait), flags }, state.folder, tally);

  const left = tally.tasks - tally.done;
  if (left > 0 && !outputGone.aborted) {
    const advice = (await state.isLive(run))
      ? `The run is going on; wait with: ${state.command(`results ${run} --wait`)}`
      : `The run is suspended; carry on with: ${state.command(`resume ${run}`)}`;
    note(`No result yet for ${counted(left, 'task')}. ${advice}`);
  }
  process.exitCode = tally.allCompleted ? EXIT.ok : EXIT.incomplete;
}

async function* stored(state: StateFolder, run: string, wait = false): AsyncGenerator<SubagentResult> {
  // A continuable task that takes another turn meanwhile would come up again.
  const seen = new Set<string>();
  for (let after = 0; ; await setTimeout(POLL_MS)) {
    // Asked before reading, so that the last results are not missed.
    const goesOn = wait && state.store.hasOpenTurns(run) && (await state.isLive(run));
    for (const { cursor, result } of state.store.results(run, after)) {
      if (outputGone.aborted) return;
      after = cursor;
      if (!seen.has(result.id)) yield result;
      seen.add(result.id);
    }
    if (!goesOn) return;
  }
}
