import type { Command } from 'commander';
import type { SubagentResult } from '../../../contract/result.js';
import { showMigration } from '../demo/migration.js';
import { TASKS } from '../demo/script.js';
import { demoLaunch, newDemoFolder, setUpDemo } from '../demo/setting.js';
import { EXIT } from '../exit.js';
import { type CommonFlags, type OutputFlags, withOutputFlags } from '../flags.js';
import { note } from '../output/streams.js';
import { report } from '../report.js';
import { commandFor, StateFolder } from '../state-folder.js';
import { type CommandContext, supervise } from '../supervise.js';

type Flags = CommonFlags & OutputFlags;

const INTRODUCTION = `The model in this demo is scripted: no key, no network, no AI. The threads, tools,
budgets and store are real. Of ${TASKS.length} tasks, one hangs, one loops and one crashes on
purpose, and "lead" fans out, forks and sums up.
`;

export function define(command: Command): void {
  command.description(`${INTRODUCTION}It works in a temporary folder, and keeps its run only if you pass --state.`);
  withOutputFlags(command).action(demo);
}

async function demo(flags: Flags): Promise<void> {
  const kept = flags.state || flags.config ? (await StateFolder.open(flags)).bare : undefined;
  const folder = newDemoFolder();
  const { config, modelUrl } = await setUpDemo(folder, kept);
  note(INTRODUCTION);
  await supervise(config, (context) => show(context, flags, kept?.state));
  if (process.exitCode !== EXIT.ok) return;
  if (!(await showMigration(folder, modelUrl))) process.exitCode ||= EXIT.incomplete;
  else note("With a real model: git ls-files | offshoot run - --prompt 'Review {}' --model NAME");
}

async function show(context: CommandContext, flags: Flags, keptIn: string | undefined): Promise<number> {
  const { run, tasks } = await context.runtime.submit(
    TASKS.map(({ task }) => task),
    { launch: demoLaunch(context.config.cwd) },
  );
  let asScripted = 0;
  async function* results(): AsyncGenerator<SubagentResult> {
    for await (const result of context.runtime.resume(run)) {
      if (TASKS[result.index ?? -1]?.expected === result.stopReason) asScripted++;
      yield result;
    }
  }
  await report(context, { run, tasks, results: results(), flags, temporary: true });
  if (asScripted < tasks) {
    if (!context.stopped.aborted) note('offshoot: Some tasks did not end as scripted. Their diagnostics say why.');
    return EXIT.incomplete;
  }
  note('\nEach failure became a result, and no other task noticed.');
  if (keptIn) note(`See the tree with: ${commandFor(keptIn, 'list')}`);
  return EXIT.ok;
}
