import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { EXIT } from '../exit.js';
import type { CommonFlags } from '../flags.js';
import { fixLines } from '../output/fix-text.js';
import { mergeText } from '../output/merge-text.js';
import { factsText, resultText } from '../output/results.js';
import { note, print } from '../output/streams.js';
import { jsonLine } from '../output/text.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

export function define(command: Command): void {
  command
    .description(
      "Has a finished task's child carry on, with its history and its check, from where its work now is. " +
        'The tasks that it had blocked then run. If its run had --merge, the new edits are merged too.',
    )
    .argument('<task>', "a task's id, or the label of one in the latest run")
    .argument('<message>', '- reads it from standard input')
    .option('--json', 'the result as one line of JSON')
    .addHelpText('after', "\nExample:\n  offshoot revise src/cart.ts 'Keep the old name as an alias'")
    .action(revise);
}

async function revise(name: string, message: string, flags: CommonFlags & { json?: boolean }): Promise<void> {
  const state = await StateFolder.open(flags);
  const task = state.child(name);
  await state.refuseOtherConfig(task.run);
  const prompt = message === '-' ? await text(process.stdin) : message;
  await supervise(await state.configOf(task.run), async ({ runtime }) => {
    const blocked = new Set<string>();
    for await (const { id, blockedBy } of runtime.results(task.run, { failed: true }))
      if (blockedBy === task.id) blocked.add(id);
    const { id, run, result: ending } = await runtime.revise(task.id, prompt);
    if (id !== task.id) note(`Its answer was reused, so the task that gave it carries on: ${id}`);
    const result = await ending;
    if (result.suspended) {
      note(`Suspended. The message is stored; carry on with: ${state.command(`resume ${run}`)}`);
      return EXIT.incomplete;
    }
    if (!flags.json) await print(resultText(result));
    // That waits for the tasks that it had blocked, and for the run's merge.
    for await (const other of runtime.results(run, { wait: true })) {
      if (!blocked.has(other.id) || result.stopReason !== 'completed') continue;
      note(factsText(other).trimEnd());
      if (other.stopReason === 'completed') blocked.delete(other.id);
    }
    await runtime.idle();
    const merged = (await runtime.mergeResults(run)).find((each) => each.id === id);
    const { id: _, label, status, ...merge } = merged ?? {};
    if (flags.json) await print(jsonLine({ ...result, ...(status && { status, merge }) }));
    else if (merged) await print(mergeText(merged));
    const { fix, into = '' } = await runtime.status(run);
    for (const line of fix ? fixLines(fix, into) : []) note(line);
    const failure = state.run(run).merge?.failure;
    if (failure) note(`offshoot: ${failure}`);
    const isMerged = !state.run(run).merge || (status === 'merged' && !failure);
    return result.stopReason === 'completed' && isMerged && blocked.size === 0 ? EXIT.ok : EXIT.incomplete;
  });
}
