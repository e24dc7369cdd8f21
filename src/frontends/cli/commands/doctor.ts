import type { Command } from 'commander';
import PQueue from 'p-queue';
import type { Overrides } from '../../../config/overrides.js';
import { providersOf } from '../../../config/providers.js';
import { secretsOf } from '../../../config/secrets.js';
import { Processes } from '../../../process/processes.js';
import { createRedactor } from '../../../util/text.js';
import { configure } from '../configure.js';
import { checkCommand } from '../doctor/command.js';
import type { Finding } from '../doctor/finding.js';
import { checkModel } from '../doctor/models.js';
import { checkProvider, checkSandbox } from '../doctor/providers.js';
import { EXIT } from '../exit.js';
import { type CommonFlags, overridesOf, withProviderFlags, withReadableFlag, withSandboxFlag } from '../flags.js';
import { print } from '../output/streams.js';
import { jsonLine, oneLine, painterFor } from '../output/text.js';

/** An agent can take half a gigabyte. */
const AGENTS_AT_ONCE = 3;
const MARKS = { ok: ['green', '✓'], warning: ['yellow', '!'], broken: ['red', '✗'], absent: ['dim', '-'] } as const;

const paint = painterFor(process.stdout);

export function define(command: Command): void {
  withReadableFlag(withSandboxFlag(withProviderFlags(command)))
    .option('--check <command>', 'run this in your shell and in a confined worktree, and explain any difference')
    .optionsGroup('Output:')
    .description('Checks each model and provider, and says how to fix what is wrong. It spends no tokens.')
    .option('--json', 'one JSON object a line')
    .action(doctor);
}

async function doctor(flags: CommonFlags & Overrides & { json?: boolean; check?: string }): Promise<void> {
  const { config } = await configure(flags, overridesOf(flags));
  const redact = createRedactor(secretsOf(config));
  const processes = new Processes();
  const queue = new PQueue({ concurrency: AGENTS_AT_ONCE });
  const checks =
    flags.check !== undefined
      ? [checkCommand(flags.check, config, processes)]
      : [
          ...Object.entries(config.models).map(([name, model]) => checkModel(name, model)),
          ...[...providersOf(config)].map((provider) => queue.add(() => checkProvider(provider, config, processes))),
          checkSandbox(config, processes),
        ];
  for (const check of checks) {
    const finding = await check;
    const { problem, warning } = finding;
    await print((flags.json ? jsonLine : asText)({ ...finding, ...redact({ problem, warning }) }));
    if (finding.status === 'broken') process.exitCode = EXIT.incomplete;
  }
  await processes.close();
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
