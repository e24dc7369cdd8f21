import { type Command, Option } from 'commander';
import { type GcReport, removeOldRuns } from '../../../admin/gc.js';
import { durationText, parse } from '../../../contract/parse.js';
import { loadWith, projectConfig } from '../configure.js';
import { type CommonFlags, flagValue } from '../flags.js';
import { note, print, printAll } from '../output/streams.js';
import { counted, jsonLine, oneLine } from '../output/text.js';
import { StateFolder } from '../state-folder.js';

type Flags = CommonFlags & {
  olderThan: number;
  unfinished?: boolean;
  names?: boolean;
  dryRun?: boolean;
  json?: boolean;
};

const REASONS: Record<GcReport['kept'][number]['reason'], string> = {
  live: 'a process is using it',
  unfinished: 'it is suspended (--unfinished removes it)',
  named: 'its name reuses its answers (--names removes it)',
  forked: 'a fork in another run needs its history',
};

export function define(command: Command): void {
  const age = (text: string): number => parse(durationText, text);
  command
    .description(
      "Removes old runs, their worktrees and their agents' sessions. It keeps runs in use, histories that a fork still needs, and git branches.",
    )
    .addOption(
      new Option('--older-than <duration>', 'since the last activity; 0s is any')
        .argParser(flagValue(age))
        .default(age('7d'), '7d'),
    )
    .option('--unfinished', 'also remove suspended runs, whose unfinished work is then lost')
    .option('--names', 'also remove the runs whose answers a --name would reuse')
    .option('--dry-run', 'only say what would be removed')
    .option('--json', 'the report as one line of JSON')
    .action(gc);
}

async function gc(flags: Flags): Promise<void> {
  const { olderThan, unfinished, names, dryRun } = flags;
  const { folder, opened, bare } = await StateFolder.open(flags);
  await opened?.close();
  const report = await removeOldRuns(folder, {
    before: Date.now() - olderThan,
    unfinished,
    names,
    dryRun,
    named: bare.stateIsNamed,
    loadConfig: () => loadWith({ cwd: process.cwd(), file: projectConfig(flags).file, overrides: {} }, flags),
    onProblem: (problem) => note(oneLine(problem, 1000)),
  });
  if (flags.json) return print(jsonLine(report));
  await printAll(report.kept.map(({ run, reason }) => `Kept ${oneLine(run)}: ${REASONS[reason]}.\n`));
  await print(`${dryRun ? 'Would remove' : 'Removed'} ${counted(report.removed.length, 'run')}.\n`);
}
