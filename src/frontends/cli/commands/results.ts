import { type Command, Option } from 'commander';
import { EXIT } from '../exit.js';
import { type CommonFlags, type OutputFlags, withExpectFlag, withOutputFlags } from '../flags.js';
import { note, outputGone } from '../output/streams.js';
import { ResultTally } from '../output/summary.js';
import { counted } from '../output/text.js';
import { printResults } from '../print-results.js';
import { StateFolder } from '../state-folder.js';
import { hasLanded, storedIn, summarize } from '../summarize.js';

type Flags = CommonFlags & OutputFlags & { wait?: boolean };

export function define(command: Command): void {
  command
    .description('Prints the results that a run has so far, one for each task. It starts nothing.')
    .argument('[run]', 'default: the latest')
    .option('--wait', 'print the rest as they come, and then the summary')
    .option('--failed', 'only those of tasks that did not complete')
    .option('--wrong', 'only those that are not what --expect says')
    .addOption(new Option('--changed', 'only those that differ from the run of this name before').conflicts('wait'));
  withOutputFlags(withExpectFlag(command)).action(results);
}

async function results(id: string | undefined, flags: Flags): Promise<void> {
  const state = await StateFolder.open(flags);
  const run = state.run(id).id;
  const tally = new ResultTally(state.store.counts(run).tasks);
  const results = state.view.results(run, { wait: flags.wait, signal: outputGone });
  await printResults({ run, results, flags, mayBePartial: !flags.wait }, state.folder, tally);
  // A program may have added tasks meanwhile.
  if (flags.wait) tally.tasks = state.store.counts(run).tasks;
  process.exitCode = tally.allCompleted ? EXIT.ok : EXIT.incomplete;
  const fixing = state.run(run).fix && (await storedIn(state.folder, run));
  if (fixing) process.exitCode = hasLanded(fixing) && !tally.isOutputLost ? EXIT.ok : EXIT.incomplete;
  if (outputGone.aborted) return;
  if (flags.wait) return void (await summarize(state.folder, { run, flags }, tally));

  for (const remark of tally.remarks) note(remark);
  const left = tally.tasks - tally.done;
  if (flags.failed && tally.failures.length === 0) note('No task has failed.');
  if (left <= 0) return;
  const advice =
    (await state.stateOf(run)) === 'suspended'
      ? `The run is suspended; carry on with: ${state.resumeCommand(run)}`
      : `The run is going on; wait with: ${state.command(`results ${run} --wait`)}`;
  note(`No result yet for ${counted(left, 'task')}. ${advice}`);
}
