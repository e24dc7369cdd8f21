import type { Command } from 'commander';
import { EXIT } from '../exit.js';
import type { CommonFlags } from '../flags.js';
import { note } from '../output/streams.js';
import { counted } from '../output/text.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

export function define(command: Command): void {
  command
    .description('Suspends a run, whichever process has it. It spends nothing until it is resumed.')
    .argument('<run>', "a run's id")
    .action(pause);
}

async function pause(id: string, flags: CommonFlags): Promise<void> {
  const state = await StateFolder.open(flags);
  const run = state.run(id).id;
  const before = await state.stateOf(run);
  await supervise(state.bare, async ({ runtime }) => {
    await runtime.pause(run);
    const { queued } = await runtime.status(run);
    if (state.run(run).status !== 'paused') {
      const wasMerging = before === 'running' && state.run(run).status === 'killed';
      note(wasMerging ? `Stopped the merge of ${run}, which was killed earlier.` : `The run ${run} had already ended.`);
      return EXIT.ok;
    }
    const done = before === 'suspended' ? `The run ${run} was already suspended` : `Paused ${run}`;
    note(`${done}, with ${counted(queued, 'task')} to go. Carry on with: ${state.resumeCommand(run)}`);
    return EXIT.ok;
  });
}
