import type { Command } from 'commander';
import type { CommonFlags } from '../flags.js';
import { note } from '../output/streams.js';
import { StateFolder } from '../state-folder.js';
import { stopWith } from '../stop.js';

export function define(command: Command): void {
  command
    .description("Stops a child's current turn. A continuable child can be sent another; a one-shot child ends.")
    .argument('<id>', "a child's id, or the label of a task of the latest run")
    .action(interrupt);
}

async function interrupt(name: string, flags: CommonFlags): Promise<void> {
  const state = await StateFolder.open(flags);
  const { id, run, stopReason } = state.child(name);
  await stopWith(state, run, async (runtime) => {
    await runtime.interrupt(id);
    note(stopReason ? `${id} had no turn under way.` : `Interrupted ${id}.`);
  });
}
