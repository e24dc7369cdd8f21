import type { Command } from 'commander';
import { type Finding, findingsOn } from '../../../admin/doctor/index.js';
import type { Overrides } from '../../../config/overrides.js';
import { configure } from '../configure.js';
import { EXIT } from '../exit.js';
import { type CommonFlags, overridesOf, withProviderFlags, withReadableFlag, withSandboxFlags } from '../flags.js';
import { print } from '../output/streams.js';
import { jsonLine, oneLine, painterFor } from '../output/text.js';

const MARKS = { ok: ['green', '✓'], warning: ['yellow', '!'], broken: ['red', '✗'], absent: ['dim', '-'] } as const;

const paint = painterFor(process.stdout);

export function define(command: Command): void {
  withReadableFlag(withSandboxFlags(withProviderFlags(command)))
    .option('--check <command>', 'run this in your shell and in a confined worktree, and explain any difference')
    .optionsGroup('Output:')
    .description('Checks each model and provider, and says how to fix what is wrong. It spends no tokens.')
    .option('--json', 'one JSON object a line')
    .action(doctor);
}

async function doctor(flags: CommonFlags & Overrides & { json?: boolean; check?: string }): Promise<void> {
  const { config } = await configure(flags, overridesOf(flags));
  for await (const finding of findingsOn(config, flags.check)) {
    await print((flags.json ? jsonLine : asText)(finding));
    if (finding.status === 'broken') process.exitCode = EXIT.incomplete;
  }
}

function asText({ kind, name, status, about, version, login, capabilities, problem, warning }: Finding): string {
  const [style, mark] = MARKS[status === 'ok' && warning ? 'warning' : status];
  const title = `${paint(style, mark)} ${kind} ${paint('bold', oneLine(name))}`;
  const facts = oneLine(
    [about === name ? '' : about, version, login && `bills ${login.name}`].filter(Boolean).join(' '),
  );
  const advice = problem ?? warning;
  const detail = advice ? oneLine(advice, 1000) : capabilities && paint('dim', capabilities.join(', '));
  return `${[title, facts].filter(Boolean).join('  ')}\n${detail ? `    ${detail}\n` : ''}`;
}
