import type { Command } from 'commander';
import type { CommonFlags } from '../flags.js';
import { waitsForPerson } from '../output/questions.js';
import { statusText } from '../output/status.js';
import { note, print } from '../output/streams.js';
import { jsonLine } from '../output/text.js';
import { StateFolder } from '../state-folder.js';

export function define(command: Command): void {
  command
    .description('Shows how far a run has come, what it has spent, what holds it up, and the time left.')
    .argument('[run]', 'default: the latest')
    .option('--json', 'as one line of JSON')
    .action(status);
}

async function status(id: string | undefined, flags: CommonFlags & { json?: boolean }): Promise<void> {
  const state = await StateFolder.open(flags);
  const status = await state.view.statusOf(state.run(id).id);
  if (flags.json) return print(jsonLine(status));
  await print(statusText(status));
  if (status.failed > 0) note(`See the failures with: ${state.command(`results ${status.run} --failed`)}`);
  if (waitsForPerson(status)) note(`See what they ask with: ${state.command(`questions ${status.run}`)}`);
  if (status.state === 'suspended') note(`Carry on with: ${state.resumeCommand(status.run)}`);
}
