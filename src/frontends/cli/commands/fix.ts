import { type Command, Option } from 'commander';
import type { Origin } from '../../../config/layers.js';
import type { Overrides } from '../../../config/overrides.js';
import type { Config } from '../../../config/schema.js';
import { readText } from '../../../config/text.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import type { FixOptions } from '../../../contract/runtime.js';
import { carryOut } from '../carry-out.js';
import { configure, loadWith } from '../configure.js';
import { refuseCsv } from '../detach.js';
import {
  budgetOf,
  type CommonFlags,
  given,
  overridesOf,
  refuseFreshAlone,
  runBudgetOf,
  withCandidateFlags,
  withCheckFlags,
  withPullRequestFlag,
} from '../flags.js';
import { outputFileOf } from '../output-file.js';
import { type RunFlags, withNameFlags, withRunFlags } from '../run-flags.js';
import { superviseWithUi } from '../supervise.js';
import type { TaskFlags } from '../task-input.js';

type Flags = CommonFlags & RunFlags & TaskFlags & Overrides;

const EXAMPLES = `
Examples:
  offshoot fix 'npx tsc --noEmit' --merge types --pr --run-cost 10
  offshoot fix 'ruff check' --check pytest --merge lint
  offshoot fix 'go test ./...' --protect '*_test.go' --dry-run

Exit status: 0 only if the command passes on the branch.`;

export function define(command: Command): void {
  command
    .description(
      "Runs a command, and gives each file's problems to one child, in a worktree. It merges their fixes and runs " +
        'the command again, until that passes, a pass makes no progress, or a cap is reached.',
    )
    .argument('<command>', 'in quotes: a compiler, a linter or a test runner')
    .allowExcessArguments()
    .optionsGroup('Tasks:')
    .option('-p, --prompt <text>', 'what each child is told besides')
    .addOption(new Option('--prompt-file <file>', 'the same, from a file').conflicts('prompt'))
    .option('--agent <name>', 'an agent definition (see: offshoot agents)')
    .option('--base <ref>', 'the branch, tag or commit that a new branch starts from (default: HEAD)')
    .addOption(new Option('--isolation <kind>').choices(['worktree']).hideHelp());
  withCandidateFlags(withCheckFlags(withNameFlags(command))).option(
    '--merge <branch>',
    'the branch that gets the fixes (default: offshoot/RUN)',
  );
  withRunFlags(withPullRequestFlag(command), 'workspace-write').addHelpText('after', EXAMPLES).action(fix);
}

async function fix(command: string, flags: Flags, { args }: Command): Promise<void> {
  if (args.length > 1) throw invalid(`Expected one command, not ${args.length} arguments. Put it in quotes.`);
  refuseCsv(flags);
  if (flags.join) throw invalid('--join needs a file of tasks, and fix has none.');
  refuseFreshAlone(flags);
  outputFileOf(flags, undefined);
  const { config, origin } = await configureToWrite(flags);
  const { provider, agent, base, continuable, name, fresh, limit, sample, promptFile } = flags;
  const { check, checkTimeout, rounds, protect, escalate, bestOf, judge } = flags;
  const options: FixOptions = given({
    ...{ provider, agent, base, continuable, name, fresh, limit, sample },
    ...{ check, checkTimeout, rounds, protect, escalate, bestOf, judge },
    // Otherwise these flags only replace the defaults, which an agent's own would win over.
    ...(agent && { model: flags.model, effort: flags.effort }),
    prompt: promptFile === undefined ? flags.prompt : readText(promptFile),
    budget: budgetOf(flags),
    runBudget: runBudgetOf(flags),
    merge: given({ into: flags.merge, pr: flags.pr }),
  });

  await superviseWithUi(config, flags, async (context, announce) => {
    const { runtime } = context;
    if (flags.dryRun)
      return (await import('../dry-run.js')).dryRun(
        { ...context, config: { ...config, runBudget: { ...config.runBudget, ...options.runBudget } } },
        flags,
        (onTask) => runtime.forecastFix(command, { ...options, onTask }),
        'What they leave would get another pass.',
      );
    const stored = await runtime.submitFix(command, { ...options, launch: origin as unknown as Json });
    return carryOut(context, stored, flags, announce);
  });
}

/** Unless a flag chooses the sandbox, it is at least `workspace-write`. */
async function configureToWrite(flags: Flags): Promise<{ config: Config; origin: Origin }> {
  const found = await configure(flags, overridesOf(flags));
  if (flags.sandbox || found.config.sandbox !== 'read-only') return found;
  const origin: Origin = { ...found.origin, overrides: { ...found.origin.overrides, sandbox: 'workspace-write' } };
  return { config: await loadWith(origin, flags), origin };
}
