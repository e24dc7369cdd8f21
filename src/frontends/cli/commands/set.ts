import type { Command } from 'commander';
import { invalid } from '../../../contract/errors.js';
import { EXIT } from '../exit.js';
import { type CommonFlags, count, type LimitFlags, limitsOf, withRunBudgetFlags } from '../flags.js';
import { noteLimits } from '../limits.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

export function define(command: Command): void {
  command
    .description("Changes a run's limits at once, whichever process has it. They hold for a later resume too.")
    .argument('<run>', "a run's id")
    .option('-j, --concurrency <n>', 'children at work at once', count);
  withRunBudgetFlags(command, true)
    .addHelpText(
      'after',
      '\nExamples:\n  offshoot set RUN --concurrency 64 --run-cost 20\n  offshoot set RUN --run-cost none',
    )
    .action(set);
}

async function set(id: string, flags: CommonFlags & LimitFlags): Promise<void> {
  const limits = limitsOf(flags);
  if (!limits) throw invalid('Say what to set: --concurrency, --run-cost or --run-tokens.');
  const state = await StateFolder.open(flags);
  const run = state.run(id).id;
  await supervise(state.bare, async ({ runtime }) => {
    await runtime.set(run, limits);
    noteLimits(state, await runtime.status(run));
    return EXIT.ok;
  });
}
