import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { EXIT } from '../exit.js';
import type { CommonFlags } from '../flags.js';
import { resultText } from '../output/results.js';
import { note, print } from '../output/streams.js';
import { jsonLine } from '../output/text.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

export function define(command: Command): void {
  command
    .description(
      "Queues a continuable child's next turn, and prints that turn's result. The child may be at work elsewhere.",
    )
    .argument('<id>', "a child's id, or the label of a task of the latest run")
    .argument('<message>', '- reads it from standard input')
    .option('--json', 'the result as one line of JSON')
    .action(send);
}

async function send(name: string, message: string, flags: CommonFlags & { json?: boolean }): Promise<void> {
  const state = await StateFolder.open(flags);
  const { id, run } = state.child(name);
  await state.refuseOtherConfig(run);
  const prompt = message === '-' ? await text(process.stdin) : message;
  await supervise(await state.configOf(run), async ({ runtime }) => {
    const result = await (await runtime.followup(id, prompt)).result;
    if (result.suspended) {
      await runtime.suspend();
      note(
        (await state.stateOf(run)) === 'suspended'
          ? `Suspended. The message is stored; carry on with: ${state.command(`resume ${run}`)}`
          : `The message is stored, and another process has the child. Follow it with: ${state.command(`history ${id} --follow`)}`,
      );
      return EXIT.incomplete;
    }
    await print(flags.json ? jsonLine(result) : resultText(result));
    // Other processes may have sent this one work.
    await runtime.idle();
    return result.stopReason === 'completed' ? EXIT.ok : EXIT.incomplete;
  });
}
