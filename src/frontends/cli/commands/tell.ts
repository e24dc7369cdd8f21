import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { describeTold } from '../../../contract/question-text.js';
import { EXIT } from '../exit.js';
import type { CommonFlags } from '../flags.js';
import { note, print } from '../output/streams.js';
import { jsonLine } from '../output/text.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

export function define(command: Command): void {
  command
    .description(
      'Corrects a run. Running children get it before their next model call, and queued ones when they start.',
    )
    .argument('<id>', "a run's id or name; for one child, its id or the label of a task of the latest run")
    .argument('<message>', '- reads it from standard input')
    .option('--json', 'the counts as one line of JSON')
    .action(tell);
}

async function tell(name: string, message: string, flags: CommonFlags & { json?: boolean }): Promise<void> {
  const state = await StateFolder.open(flags);
  const { id } = state.store.findRun(name) ?? state.child(name);
  const correction = message === '-' ? await text(process.stdin) : message;
  await supervise(state.bare, async ({ runtime }) => {
    const counts = await runtime.tell(id, correction);
    const { told, missed } = counts;
    if (flags.json) await print(jsonLine(counts));
    else note(describeTold(counts));
    return told > 0 && missed === 0 ? EXIT.ok : EXIT.incomplete;
  });
}
