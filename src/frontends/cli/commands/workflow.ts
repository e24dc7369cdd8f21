import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Overrides } from '../../../config/overrides.js';
import { invalid } from '../../../contract/errors.js';
import type { Json } from '../../../contract/message.js';
import type { WorkflowPlan } from '../../../contract/workflow.js';
import { attempt } from '../../../util/errors.js';
import { inexactIn } from '../../../util/exact-numbers.js';
import { carryOut } from '../carry-out.js';
import { configure } from '../configure.js';
import { EXIT } from '../exit.js';
import {
  type BudgetFlags,
  type CommonFlags,
  count,
  given,
  outputWords,
  overridesOf,
  refuseFreshAlone,
  runBudgetOf,
  withBackendFlags,
  withBudgetFlags,
  withMaxWaitFlag,
  withPolicyFlags,
} from '../flags.js';
import { note, print } from '../output/streams.js';
import { counted, jsonLine, oneLine } from '../output/text.js';
import { outputFileOf } from '../output-file.js';
import { superviseWithUi } from '../supervise.js';
import { ownFiles } from '../task-file.js';

type Flags = CommonFlags &
  Overrides &
  BudgetFlags & {
    args?: string;
    name?: string;
    fresh?: boolean;
    maxAgents?: number;
    json?: boolean;
    output?: string;
    detach?: boolean;
    dryRun?: boolean;
    ui?: boolean;
  };

const EXAMPLES = `
The workflow is the task: --tokens, --cost and --timeout cover all of its agents.

Examples:
  offshoot workflow review.js --args '{"dir":"src"}' --run-cost 5 --json
  offshoot workflow deep-review --name nightly`;

export function define(command: Command): void {
  command
    .description('Runs a script whose agent() calls are children, and prints one result with what it returned.')
    .argument('<script>', 'a file, or the meta.name of a script in .claude/workflows')
    .optionsGroup('Script:')
    .option('--args <value>', "the script's args: JSON, or plain text")
    .option('--name <name>', 'pay only for the calls that are new or changed since the last run of this name')
    .option('--fresh', 'with --name: reuse nothing');
  withPolicyFlags(withMaxWaitFlag(withBackendFlags(command))).option(
    '--delegate',
    'let the script give an agent delegate: true',
  );
  withBudgetFlags(command)
    .option('--max-agents <n>', 'agents for the whole run (default: 1000)', count)
    .optionsGroup('Output:')
    .option('--json', 'the result as one JSON object')
    .addOption(new Option('-o, --output <file>', 'write what it returns to a file').conflicts(['json', 'detach']))
    .addOption(new Option('--detach', "run in the background, and print the run's id").conflicts('dryRun'))
    .addOption(new Option('--ui', 'also serve the dashboard, and print its link').conflicts(['detach', 'dryRun']))
    .option('--dry-run', 'run the script on made-up answers, and show its phases and agents')
    .addHelpText('after', EXAMPLES)
    .action(workflow);
}

async function workflow(named: string, flags: Flags): Promise<void> {
  refuseFreshAlone(flags);
  const isFile = /\.[cm]?[jt]s$|[\\/]/i.test(named) || attempt(() => statSync(named).isFile());
  const source = isFile ? { scriptPath: resolve(named) } : { name: named };
  const output = outputFileOf(flags, source.scriptPath);
  const args = argsOf(flags.args);
  const { config, origin } = await configure(flags, overridesOf(flags));
  const budget = { ...runBudgetOf(flags), ...given({ children: flags.maxAgents }) };

  await superviseWithUi(config, flags, async (context, announce) => {
    const { runtime, stopped } = context;
    const options = {
      args,
      runBudget: budget,
      name: flags.name,
      fresh: flags.fresh,
      ignore: ownFiles(undefined, output?.path),
    };
    if (flags.dryRun) return showPlan(await runtime.planWorkflow(source, { ...options, signal: stopped }), flags);
    const stored = await runtime.submitWorkflow(source, {
      ...options,
      launch: { ...origin, isSingle: true, outputWords: outputWords(flags) } as unknown as Json,
    });
    return carryOut(context, stored, flags, announce);
  });
}

function argsOf(text: string | undefined): Json | undefined {
  if (text === undefined) return undefined;
  const parsed = attempt(() => JSON.parse(text));
  const inexact = parsed !== undefined && inexactIn(text);
  if (inexact) throw invalid(`--args: ${inexact}.`);
  if (parsed !== undefined) return parsed;
  if (/^\s*[[{]/.test(text)) note('--args is not valid JSON, so the script gets it as plain text.');
  return text;
}

async function showPlan(plan: WorkflowPlan, { json }: Flags): Promise<number> {
  const rows = plan.phases.map(({ title, agents, backends }) => {
    const name = oneLine(title ?? '(no phase)', 40).padEnd(24);
    return `${name} ${counted(agents, 'agent').padStart(11)}  → ${oneLine(backends.join(', '))}\n`;
  });
  await print(json ? jsonLine(plan) : rows.join(''));
  for (const text of plan.notes) note(oneLine(text, 1000));
  if (plan.diagnostic) note(`It did not get through: ${oneLine(plan.diagnostic, 2000)}`);
  note(
    `${counted(plan.agents, 'agent')} on made-up answers; real ones may lead to more or fewer. Nothing was started.`,
  );
  return plan.diagnostic ? EXIT.incomplete : EXIT.ok;
}
