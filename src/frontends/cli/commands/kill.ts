import type { Command } from 'commander';
import type { CommonFlags } from '../flags.js';
import { note } from '../output/streams.js';
import { StateFolder } from '../state-folder.js';
import { stopWith } from '../stop.js';

export function define(command: Command): void {
  command
    .description('Stops a child or a whole run, and everything under it, for good. Their results are "aborted".')
    .argument('<id>', "a child's or a run's id, a run's name, or the label of a task of the latest run")
    .action(kill);
}

async function kill(name: string, flags: CommonFlags): Promise<void> {
  const state = await StateFolder.open(flags);
  const child = state.store.findRun(name) ? undefined : state.child(name);
  const run = child?.run ?? state.run(name).id;
  const id = child?.id ?? run;
  const wasKilled = !child && (await state.stateOf(run)) === 'killed';
  if (!child && (await state.view.statusOf(run)).batches)
    note('Cancelling its batches. The vendor may take some minutes to say what had finished.');
  await stopWith(state, run, async (runtime) => {
    await runtime.kill(id);
    const hadEnded = child ? child.state === 'ended' : wasKilled || (await runtime.status(run)).state !== 'killed';
    note(hadEnded ? `${id} had already ended.` : `Killed ${id}.`);
  });
}
