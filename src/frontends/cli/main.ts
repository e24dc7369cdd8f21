#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { StoreError, SubagentError } from '../../contract/errors.js';
import { lacksDescriptors, messageOf } from '../../util/errors.js';
import { VERSION } from '../../util/version.js';
import { EXIT } from './exit.js';
import { note } from './output/streams.js';
import { refuseLostValues } from './repeated-flags.js';

/** `define` gives a command its arguments, flags and action. Only the command that was asked for is loaded. */
type Load = () => Promise<{ define(command: Command): void }>;

const COMMANDS: [name: string, summary: string, load: Load][] = [
  ['demo', 'see it work, with a scripted model: no key, no network', () => import('./commands/demo.js')],
  ['fix', 'make a failing command pass, with a child for each file', () => import('./commands/fix.js')],
  ['run', 'fan out a file of tasks, or run one prompt', () => import('./commands/run.js')],
  ['workflow', 'run a script whose stages are agents', () => import('./commands/workflow.js')],
  ['resume', 'finish a suspended run, or retry its failures', () => import('./commands/resume.js')],
  ['status', 'show how far a run has come, and what holds it up', () => import('./commands/status.js')],
  ['pause', 'suspend a run, from any terminal', () => import('./commands/pause.js')],
  ['set', "change a run's concurrency or caps while it goes", () => import('./commands/set.js')],
  ['questions', 'list what children wait for you to answer or allow', () => import('./commands/questions.js')],
  ['answer', 'answer a question, or allow or deny a call', () => import('./commands/answer.js')],
  ['tell', 'correct a run that is under way, or one child', () => import('./commands/tell.js')],
  ['results', "print a run's results", () => import('./commands/results.js')],
  ['diff', "print a task's edits", () => import('./commands/diff.js')],
  ['revise', 'have a finished task carry on, with your comment', () => import('./commands/revise.js')],
  ['merge', "merge a run's edits into one branch, checked", () => import('./commands/merge.js')],
  ['list', 'show children as a tree', () => import('./commands/list.js')],
  ['history', 'show everything that a child did', () => import('./commands/history.js')],
  ['ui', 'watch and steer runs in a browser', () => import('./commands/ui.js')],
  ['send', 'give a continuable child its next turn', () => import('./commands/send.js')],
  ['interrupt', "stop a child's current turn", () => import('./commands/interrupt.js')],
  ['kill', 'stop a child or a run for good', () => import('./commands/kill.js')],
  ['worker', 'run tasks for other machines, through Redis', () => import('./commands/worker.js')],
  ['agents', 'list the agent definitions found', () => import('./commands/agents.js')],
  ['doctor', 'check each model and provider', () => import('./commands/doctor.js')],
  ['bench', 'measure this machine, or compare providers on your tasks', () => import('./commands/bench.js')],
  ['mcp', 'serve the delegation tools to Claude Code, Codex or any MCP client', () => import('./commands/mcp.js')],
  ['acp', 'be an ACP agent, for an editor or another Offshoot', () => import('./commands/acp.js')],
  ['trust', "let mcp and acp use this folder's config and agents", () => import('./commands/trust.js')],
  ['gc', 'remove old runs from the state folder', () => import('./commands/gc.js')],
];

const EPILOGUE = `
Examples:
  offshoot demo
  offshoot fix 'npx tsc --noEmit' --merge types --pr --run-cost 10
  offshoot run tasks.jsonl --model gpt-5.6-luna --json > results.jsonl
  git ls-files | offshoot run - --prompt 'Review {}' --provider codex

Exit status: 0 every task completed; 1 some task did not; 2 refused, and nothing
was started; 130 stopped by a signal.`;

const withCommonFlags = (command: Command): Command =>
  command
    .option('--config <file>', "the project's config file (default: offshoot.yaml, once trusted)")
    .option('--no-config', "go on without the project's config file")
    .option('--state <dir>', 'the state folder (default: .offshoot)');

const program = new Command('offshoot')
  .description('Run many AI subagents at once: each isolated, on a budget, on the backend that your config picks.')
  .version(VERSION)
  .addHelpText('after', EPILOGUE)
  .enablePositionalOptions()
  .exitOverride()
  .configureOutput({ outputError: (text) => note(text.replace(/^error: /, 'offshoot: ').trimEnd()) })
  .hook('preSubcommand', async (_program, command) => {
    const [, , load] = COMMANDS.find(([name]) => name === command.name()) ?? [];
    (await load?.())?.define(command);
    withCommonFlags(command.optionsGroup('Options:'));
    // The common flags may also come before the command's name.
    for (const [name, value] of Object.entries(program.opts())) command.setOptionValue(name, value);
    refuseLostValues(command);
  });
refuseLostValues(withCommonFlags(program));
for (const [name, summary] of COMMANDS) program.command(name).summary(summary);

const args = process.argv.slice(2);
try {
  // Commander's own help command would not load the command that it describes.
  const wantsHelp = args.length === 0 || args[0] === 'help';
  await program.parseAsync(wantsHelp ? [...args.slice(1), '--help'] : args, { from: 'user' });
} catch (error) {
  if (error instanceof SubagentError || error instanceof StoreError || lacksDescriptors(error))
    note(`offshoot: ${messageOf(error)}`);
  else if (!(error instanceof CommanderError)) throw error;
  // A status that is already set means that work was done, so this is no refusal.
  const failed = process.exitCode === undefined ? EXIT.refused : EXIT.incomplete;
  process.exitCode ||= error instanceof CommanderError && error.exitCode === 0 ? EXIT.ok : failed;
}
