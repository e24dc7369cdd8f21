import type { Command } from 'commander';
import type { MergeOptions } from '../../../contract/merge.js';
import { type CommonFlags, duration, given, repeated, withPullRequestFlag } from '../flags.js';
import { mergeRun } from '../merging.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

type Flags = CommonFlags & MergeOptions & { json?: boolean };

export function define(command: Command): void {
  command
    .description(
      "Merges the edits of a run's completed tasks into one branch, one commit for each. Your files stay as they are.",
    )
    .argument('[run]', 'default: the latest')
    .requiredOption('--into <branch>', 'made from HEAD if it does not exist')
    .option('--only <tasks>', 'merge only these, by label or id; may be repeated', repeated)
    .option('--except <tasks>', 'leave these out', repeated)
    .option('--check <command>', "what the merged files must pass (default: the tasks' own checks)")
    .option('--check-timeout <duration>', 'time for one run of that check (default: 10m)', duration)
    .option('--no-fix', 'start no child to mend a conflict or a failure');
  withPullRequestFlag(command)
    .option('--json', 'one JSON object for each task')
    .addHelpText('after', "\nExample:\n  offshoot merge --into ts-migration --check 'npm test'")
    .action(merge);
}

async function merge(id: string | undefined, flags: Flags): Promise<void> {
  const { into, only, except, check, checkTimeout, fix, pr, json } = flags;
  const state = await StateFolder.open(flags);
  const run = state.run(id).id;
  await state.refuseOtherConfig(run);
  await supervise(await state.configOf(run), (context) =>
    mergeRun(context, run, { into, ...given({ only, except, check, checkTimeout, fix, pr }) }, json),
  );
}
