import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { resolveConfig } from '../../config/resolve.js';
import type { SubagentResult } from '../../contract/result.js';
import { load } from '../../files/paths.js';
import { showMigration } from '../demo/migration.js';
import { FILES, writeFiles } from '../demo/project.js';
import { TASKS } from '../demo/script.js';
import { serveScript } from '../demo/server.js';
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
  const folder = mkdtempSync(join(tmpdir(), 'offshoot-demo-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, FILES);
  const model = await serveScript();
  try {
    note(INTRODUCTION);
    const config = resolveConfig({
      cwd: folder,
      ...(kept && { state: kept.state, stateIsNamed: kept.stateIsNamed }),
      models: { default: { model: 'scripted', baseUrl: model.url } },
      tools: [load.resolve('#built/src/cli/demo/tools')],
      agents: [],
      concurrency: 8,
    });
    await supervise(config, (context) => show(context, flags, kept?.state));
    if (process.exitCode !== EXIT.ok) return;
    if (!(await showMigration(folder, model.url))) process.exitCode ||= EXIT.incomplete;
    else note("With a real model: git ls-files | offshoot run - --prompt 'Review {}' --model NAME");
  } finally {
    model.close();
  }
}

async function show(context: CommandContext, flags: Flags, keptIn: string | undefined): Promise<number> {
  const { run, tasks } = await context.runtime.submit(TASKS.map(({ task }) => task));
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
