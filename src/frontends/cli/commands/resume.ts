import { type Command, Option } from 'commander';
import { invalid } from '../../../contract/errors.js';
import { unknownName } from '../../../contract/parse.js';
import { STOP_REASONS, type SubagentStopReason } from '../../../contract/result.js';
import type { ResumeOptions } from '../../../contract/runtime.js';
import { announce, detach, refuseCsv } from '../detach.js';
import {
  type BudgetFlags,
  budgetOf,
  type CommonFlags,
  count,
  duration,
  flagValue,
  given,
  type LimitFlags,
  limitsOf,
  type OutputFlags,
  outputWords,
  withBudgetFlags,
  withMaxWaitFlag,
  withOutputFlags,
} from '../flags.js';
import { noteLimits } from '../limits.js';
import { note } from '../output/streams.js';
import { report } from '../report.js';
import { RunOutput } from '../run-output.js';
import { StateFolder } from '../state-folder.js';
import { supervise } from '../supervise.js';
import { noteIfScriptChanged, noteIfTaskFileChanged } from '../task-file.js';

type Flags = CommonFlags &
  OutputFlags &
  BudgetFlags &
  LimitFlags & { retry?: SubagentStopReason[]; restart?: boolean; detach?: boolean; maxWait?: number };

const NOT_PASSED_ON = ['--detach', '--json', '--format', '--state'];
const FAILURES = STOP_REASONS.filter((reason) => reason !== 'completed');

export function define(command: Command): void {
  command
    .description('Finishes a run, with the config and flags that it was started with, and prints all of its results.')
    .argument('[run]', 'default: the latest')
    .option('--retry <reasons>', `go on with tasks that ended so: ${FAILURES.join(', ')}`, moreReasons)
    .option('--restart', 'with --retry: begin those tasks afresh, and drop their edits on branches')
    .option('-j, --concurrency <n>', 'children at work at once', count);
  withOutputFlags(withBudgetFlags(withMaxWaitFlag(command)))
    .addOption(new Option('--detach', "go on in the background, and print the run's id").conflicts('ordered'))
    .addHelpText('after', '\nExample:\n  offshoot resume --retry timeout,error --timeout 5m')
    .action(resume);
}

const moreReasons = (text: string, earlier: SubagentStopReason[] = []): SubagentStopReason[] => [
  ...earlier,
  ...flagValue(readReasons)(text),
];

function readReasons(text: string): SubagentStopReason[] {
  return text.split(/[\s,]+/).map((word) => {
    const reason = FAILURES.find((reason) => reason === word.toLowerCase());
    if (!reason) throw invalid(unknownName('stop reason', word, FAILURES));
    return reason;
  });
}

async function resume(id: string | undefined, flags: Flags, command: Command): Promise<void> {
  const { retry, restart, concurrency, maxWait } = flags;
  const budget = budgetOf(flags);
  if (!retry && Object.keys(budget).length > 0) {
    throw invalid(
      "A task's new budget applies to a new attempt, so add --retry. For the run's, use --run-tokens or --run-cost.",
    );
  }
  if (restart && !retry) throw invalid('--restart applies to a new attempt, so add --retry and the stop reasons.');
  refuseCsv(flags);
  const state = await StateFolder.open(flags);
  const run = state.run(id).id;
  // Refuses flags that do not suit the run, before anything is spent.
  new RunOutput(state.view, run, flags);
  await state.refuseOtherConfig(run, { maxWait });
  if (state.store.vouchedFor) await noteIfTaskFileChanged(state.run(run));
  if (state.store.vouchedFor && !retry) noteIfScriptChanged(state, run);
  const limits = limitsOf(flags);
  const options: ResumeOptions = { retry, restart, budget, ...limits };
  const before = await state.stateOf(run);
  if (retry && !state.view.hasEndedAs(run, retry))
    note(`No task has ended as ${retry.join(' or ')}, so none is retried.`);
  else if (limits && !retry && before !== 'running' && before !== 'suspended')
    note('The run has no unfinished task, so its new limits count only for a later --retry.');

  if (flags.detach) {
    const isTaken = before === 'running' && (await state.resumeInOwner(run, options));
    if (isTaken && limits) noteLimits(state, await state.view.statusOf(run));
    process.exitCode = isTaken
      ? await announce(state, run, flags, 'is going on in another process already')
      : await detach(state, run, flags, wordsOf(command));
    return;
  }
  if (before === 'running') note('Another process is at work on the run, so this one follows it.');
  const original = state.outputWordsOf(run);
  if (outputWords(flags).length === 0 && original.some((word) => word.startsWith('--output')))
    note(`This writes no file. For that, follow it with: ${state.command(['results', run, ...original].join(' '))}`);
  const { tasks } = state.store.counts(run);
  await supervise(await state.configOf(run, given({ concurrency, maxWait })), (context) =>
    report(context, { run, tasks, results: context.runtime.resume(run, options), flags }),
  );
}

/** The flags that were given, for the process in the background. It has an output and a state folder of its own. */
function wordsOf(command: Command): string[] {
  return command.options.flatMap((option): string[] => {
    const { long = '', negate, required } = option;
    const value = command.getOptionValue(option.attributeName());
    if (value === undefined || NOT_PASSED_ON.includes(long) || negate !== (value === false)) return [];
    return required ? [long, option.parseArg === duration ? `${value}ms` : String(value)] : [long];
  });
}
