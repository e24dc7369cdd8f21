import type { Command } from 'commander';
import { invalid } from '../../contract/errors.js';
import { STOP_REASONS, type SubagentStopReason } from '../../contract/result.js';
import { unknownName } from '../../contract/schema.js';
import {
  type BudgetFlags,
  budgetOf,
  type CommonFlags,
  count,
  flagValue,
  given,
  type OutputFlags,
  runBudgetOf,
  withBudgetFlags,
  withOutputFlags,
} from '../flags.js';
import { report } from '../report.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';

type Flags = CommonFlags & OutputFlags & BudgetFlags & { retry?: SubagentStopReason[]; concurrency?: number };

const FAILURES = STOP_REASONS.filter((reason) => reason !== 'completed');

export function define(command: Command): void {
  command
    .description('Finishes a run, with the config and flags that it was started with, and prints all of its results.')
    .argument('[run]', 'default: the latest')
    .option('--retry <reasons>', `start tasks that ended so again: ${FAILURES.join(', ')}`, flagValue(readReasons))
    .option('-j, --concurrency <n>', 'children at work at once', count);
  withOutputFlags(withBudgetFlags(command))
    .addHelpText('after', '\nExample:\n  offshoot resume --retry timeout,error --timeout 5m')
    .action(resume);
}

function readReasons(text: string): SubagentStopReason[] {
  return text.split(/[\s,]+/).map((word) => {
    const reason = FAILURES.find((reason) => reason === word.toLowerCase());
    if (!reason) throw invalid(unknownName('stop reason', word, FAILURES));
    return reason;
  });
}

async function resume(id: string | undefined, flags: Flags): Promise<void> {
  const { retry, concurrency } = flags;
  const budget = budgetOf(flags);
  if (!retry && Object.keys(budget).length > 0) {
    throw invalid(
      "A task's new budget applies to a new attempt, so add --retry. For the run's, use --run-tokens or --run-cost.",
    );
  }
  const state = await StateFolder.open(flags);
  const run = state.run(id).id;
  const { tasks } = state.store.counts(run);
  await supervise(await state.configOf(run, given({ concurrency })), (context) => {
    const results = context.runtime.resume(run, { retry, budget, runBudget: runBudgetOf(flags) });
    return report(context, { run, tasks, results, flags });
  });
}
