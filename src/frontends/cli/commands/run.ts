import type { Command } from 'commander';
import type { Overrides } from '../../../config/overrides.js';
import { takesTier } from '../../../config/tier.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import { carryOut } from '../carry-out.js';
import { configure, withAnswersHidden } from '../configure.js';
import { refuseCsv } from '../detach.js';
import {
  type CommonFlags,
  outputWords,
  overridesOf,
  refuseFreshAlone,
  runBudgetOf,
  withCandidateFlags,
  withCheckFlags,
  withExpectFlag,
  withPullRequestFlag,
  withTaskFlags,
} from '../flags.js';
import { note } from '../output/streams.js';
import { outputFileOf } from '../output-file.js';
import { type RunFlags, withNameFlags, withRunFlags } from '../run-flags.js';
import type { OutputLaunch } from '../run-output.js';
import { type CommandContext, superviseWithUi } from '../supervise.js';
import { ownFiles, stampOf } from '../task-file.js';
import { type TaskFlags, TaskInput } from '../task-input.js';

type Flags = CommonFlags &
  RunFlags &
  TaskFlags &
  Overrides & {
    reduce?: string;
    fix: boolean;
  };

const EXAMPLES = `
Examples:
  offshoot run --prompt 'What does this project do?' --model claude-haiku-4-5
  offshoot run tasks.jsonl --model qwen3 --base-url http://127.0.0.1:8080/v1 --json
  offshoot run people.csv --prompt 'Write to {{name}} about {{topic}}' --format csv
  offshoot run tickets.csv --name tickets --prompt-file classify.md --output-schema schema.json --no-tools --join
  git ls-files 'reports/*' | offshoot run - --attach {} --prompt 'Summarise this' --no-tools \\
      --reduce 'Write one report from these summaries' > report.md
  git ls-files '*.ts' | offshoot run - --prompt 'Fix the lint errors in {}' \\
      --sandbox workspace-write --check 'npm test' --merge lint-fixes --run-cost 5`;

export function define(command: Command): void {
  command
    .description("Runs each task as a child, and prints one result for each. A task's own fields win over the flags.")
    .argument('[tasks]', 'a JSON Lines, JSON, YAML, CSV, TSV, .xlsx or text file; - is standard input')
    .allowExcessArguments();
  withNameFlags(withTaskFlags(command.optionsGroup('Tasks:')));
  withExpectFlag(command)
    .option('--reduce <prompt>', 'then one more child reads all the answers, and gives one')
    .option('--reduce-model <name>', "that child's model");
  withCandidateFlags(withCheckFlags(command))
    .option('--merge <branch>', "then merge the completed tasks' edits into this branch; implies --isolation worktree")
    .option('--no-fix', 'with --merge: start no child to mend a conflict or a failure');
  withRunFlags(withPullRequestFlag(command)).addHelpText('after', EXAMPLES).action(run);
}

async function run(file: string | undefined, flags: Flags, { args }: Command): Promise<void> {
  if (args.length > 1) {
    throw invalid(
      `Expected one file of tasks, not ${args.length} arguments. Put a prompt in quotes. ` +
        "For a task on each file: ls FILES | offshoot run - --prompt 'Review {}'",
    );
  }
  refuseCsv(flags);
  if (!flags.fix && flags.merge === undefined) throw invalid('--no-fix applies only with --merge.');
  if (flags.pr && flags.merge === undefined) throw invalid('--pr needs a branch to send; add --merge BRANCH.');
  refuseFreshAlone(flags);
  if (flags.reduceModel !== undefined && flags.reduce === undefined)
    throw invalid('--reduce-model applies only with --reduce.');
  const input = new TaskInput(file, flags);
  const output = outputFileOf(flags, file);
  const { config: configured, origin } = await configure(flags, overridesOf(flags));
  const config = withAnswersHidden(configured, file, flags.expect);
  await input.readAttachments();
  // A dry run stores no run to keep these, and must still check its tasks against them.
  if (flags.dryRun) config.runBudget = { ...config.runBudget, ...runBudgetOf(flags) };
  const merge = flags.merge === undefined ? undefined : { into: flags.merge, fix: flags.fix, pr: flags.pr };
  if (flags.tier === 'flex' && !Object.values(config.models).some(takesTier))
    note("Only models on OpenAI's APIs have a flex tier, so this run pays the usual price. Claude has --tier batch.");
  if (flags.isolation && config.sandbox === 'read-only')
    note('The sandbox is read-only, so the worktrees will get no edits. To allow them: --sandbox workspace-write');

  async function work(context: CommandContext, announce?: (run: string) => void): Promise<number> {
    const { runtime, stopped } = context;
    // Reading may be blocked on a pipe that never ends.
    if (file === '-') stopped.addEventListener('abort', () => process.stdin.destroy());
    const { name, fresh, limit, sample, expect } = flags;
    const reduce =
      flags.reduce === undefined
        ? undefined
        : { prompt: flags.reduce, provider: flags.provider, model: flags.reduceModel };
    const reuse = { name, fresh, limit, sample, reduce, ignore: ownFiles(file, output?.path), merge };
    if (flags.dryRun)
      return (await import('../dry-run.js')).dryRun(
        context,
        flags,
        (onTask) => input.feed((tasks) => runtime.forecast(tasks, { ...reuse, onTask })),
        reduce && 'A reduce would then read the answers.',
      );

    const printing: OutputLaunch = {
      taskFile: await stampOf(file),
      layout: await input.layout(),
      expect,
      isSingle: file === undefined,
      outputWords: outputWords(flags),
    };
    const launch = { ...origin, ...printing } as unknown as Json;
    const options = { budget: runBudgetOf(flags), launch, ...reuse };
    const stored = await input.feed((tasks) => runtime.submit(tasks, options));
    return carryOut(context, stored, flags, announce);
  }
  await superviseWithUi(config, flags, work);
}
