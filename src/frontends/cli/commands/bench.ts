import { accessSync, constants, writeFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';
import { dirname, sep } from 'node:path';
import { type Command, Option } from 'commander';
import { invalid } from '../../../contract/errors.js';
import { messageOf } from '../../../util/errors.js';
import type { Report } from '../../bench/figures.js';
import { pageOf } from '../../bench/page.js';
import { allFigures, caveatOf, completedOf, tableOf, verdictOf } from '../../bench/table.js';
import { type MachineFlags, measureMachine } from '../bench/machine.js';
import { compareProviders, type ProviderFlags } from '../bench/providers.js';
import { EXIT } from '../exit.js';
import {
  count,
  duration,
  flagValue,
  repeated,
  withBudgetFlags,
  withCheckFlags,
  withEffortFlag,
  withExpectFlag,
  withModelFlags,
  withSandboxFlags,
  withTaskFlags,
} from '../flags.js';
import { note, print } from '../output/streams.js';
import { jsonLine, oneLine, terminalSafe } from '../output/text.js';

type Flags = MachineFlags & ProviderFlags & { json?: boolean; out?: string };

const MACHINE_ONLY = ['children', 'delay'];
const EITHER = ['concurrency', 'json', 'out', 'yes', 'config', 'state'];

const EXAMPLES = `
Examples:
  offshoot bench
  offshoot bench --delay 500ms --concurrency 32,128,256
  offshoot bench tasks.jsonl --providers spawn,codex,claude-code --run-tokens 500000
  offshoot bench quiz.csv --prompt '{{question}}' --expect '{{answer}}' --models small,large
  offshoot bench tickets.csv --prompt-file a.md --prompt-file b.md --expect '{{category}}' --name tickets`;

const listOf =
  <T>(read: (text: string) => T) =>
  (text: string, earlier: T[] = []): T[] => [...new Set([...earlier, ...text.split(',').map(read)])];

const name = flagValue((text) => {
  if (!text) throw new Error('Expected names with commas between them.');
  return text;
});

export function define(command: Command): void {
  command
    .description(
      'With no file, measures how many delegations a second this machine carries, against a scripted model. ' +
        'With a file, runs its tasks on each provider, and compares them.',
    )
    .argument('[tasks]', 'a file of tasks, as for run; - is standard input')
    .option('-j, --concurrency <n,…>', 'the levels to try (default: 16,200,1000); with a file, one', listOf(count))
    .optionsGroup('This machine:')
    .option('--children <n>', 'for each level (default: three times its concurrency, or two seconds of work)', count)
    .option('--delay <duration>', 'how long the scripted model takes for a call (default: 1s)', duration)
    .optionsGroup('Comparing providers:')
    .option('--providers <a,b,…>', 'default: the default provider', listOf(name))
    .option('--models <a,b,…>', "models from the config, or vendors' ids", listOf(name))
    .option('--name <name>', 'reuse the answers of earlier runs of this name')
    .option('--fresh', 'with --name: reuse nothing')
    .option('--repeat <n>', 'run each task this many times', count)
    .option('-y, --yes', 'use paid backends without asking');
  const promptFiles = new Option('--prompt-file <file>', 'the same, from a file; repeat it to compare prompts');
  withSandboxFlags(
    withEffortFlag(withModelFlags(withTaskFlags(withExpectFlag(command), promptFiles.argParser(repeated)))),
  );
  withCheckFlags(command);
  withBudgetFlags(command)
    .optionsGroup('Output:')
    .option('--json', 'print the JSON in place of the table')
    .option('--out <name>', 'write NAME.json and NAME.html (default: offshoot-bench-TIME)')
    .addHelpText('after', EXAMPLES)
    .action(bench);
}

async function bench(file: string | undefined, flags: Flags, command: Command): Promise<void> {
  refuseStrayFlags(file, flags, command);
  const date = new Date().toISOString();
  const out = writable(flags.out ?? `offshoot-bench-${date.slice(0, 19).replaceAll(':', '')}`);
  const machine = `${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB, ${process.platform}, Node ${process.versions.node}`;
  const report: Report =
    file === undefined
      ? { kind: 'machine', date, machine, ...(await measureMachine(flags)) }
      : { kind: 'providers', date, machine, sides: await compareProviders(file, flags) };
  if (report.sides.length === 0) return;

  await print(flags.json ? jsonLine(report) : textOf(report));
  if (allFigures(report).some((side) => completedOf(side) < side.tasks)) process.exitCode ||= EXIT.incomplete;
  try {
    writeFileSync(`${out}.json`, `${JSON.stringify(report, null, 2)}\n`);
    writeFileSync(`${out}.html`, pageOf(report));
    note(`Wrote ${out}.html and ${out}.json`);
  } catch (error) {
    note(`offshoot: Cannot write the report: ${messageOf(error)}.`);
    process.exitCode ||= EXIT.incomplete;
  }
}

function refuseStrayFlags(file: string | undefined, flags: Flags, { options }: Command): void {
  for (const option of options) {
    const key = option.attributeName();
    if (!(key in flags) || EITHER.includes(key) || MACHINE_ONLY.includes(key) === (file === undefined)) continue;
    throw invalid(
      `${option.long} ${file === undefined ? 'needs a file of tasks' : 'does not go with a file of tasks'}.`,
    );
  }
}

/** Checked first, so that no money goes on a report that cannot be kept. */
function writable(name: string): string {
  const out = name.replace(/\.(html|json)$/i, '');
  try {
    accessSync(dirname(`${out}.json`) + sep, constants.W_OK);
    return out;
  } catch (error) {
    throw invalid(`Cannot write ${out}.html: ${messageOf(error)}. Name another place with --out.`);
  }
}

function textOf(report: Report): string {
  const measures = tableOf(report).map((row) => row.map((cell) => oneLine(cell, 40)));
  // There are more levels than would fit side by side.
  const rows = report.kind === 'machine' ? transposed(measures) : measures;
  const widths = transposed(rows).map((column) => Math.max(...column.map(({ length }) => length)));
  const lines = rows.map((row) =>
    row.map((cell, at) => cell[at === 0 ? 'padEnd' : 'padStart'](widths[at] ?? 0)).join('  '),
  );
  return `${lines.join('\n')}\n\n${terminalSafe(verdictOf(report))}\n${caveatOf(report)}\n`;
}

const transposed = (rows: string[][]): string[][] => (rows[0] ?? []).map((_, at) => rows.map((row) => row[at] ?? ''));
