import { setTimeout } from 'node:timers/promises';
import type { Command } from 'commander';
import type { CommonFlags } from '../flags.js';
import { eventText } from '../output/events.js';
import { note, outputGone, printAll } from '../output/streams.js';
import { jsonLine } from '../output/text.js';
import { POLL_MS, StateFolder } from '../state-folder.js';

type Flags = CommonFlags & { json?: boolean; follow?: boolean };

export function define(command: Command): void {
  command
    .description("Prints a child's log: its inputs, replies, tool calls and results.")
    .argument('<id>', "a child's id, or the label of a task of the latest run")
    .option('--json', 'one event a line, with nothing shortened')
    .option('-f, --follow', 'keep printing until its turn ends')
    .action(history);
}

async function history(name: string, flags: Flags): Promise<void> {
  const state = await StateFolder.open(flags);
  const { id, run } = state.child(name);
  for (let next = 0; ; await setTimeout(POLL_MS)) {
    // Asked before reading, so that the last events are not missed.
    const runState = flags.follow && state.store.child(id)?.stopReason === null && (await state.stateOf(run));
    const events = state.store.history(id, next);
    next += events.length;
    await printAll(events.map(flags.json ? jsonLine : eventText));
    if (runState === 'suspended') note(`Its run is suspended; carry on with: ${state.resumeCommand(run)}`);
    if (runState !== 'running' || outputGone.aborted) return;
  }
}
