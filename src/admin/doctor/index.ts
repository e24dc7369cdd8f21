import PQueue from 'p-queue';
import { providersOf } from '../../config/providers.js';
import type { Config } from '../../config/schema.js';
import { secretsOf } from '../../config/secrets.js';
import { Processes } from '../../process/processes.js';
import { createRedactor } from '../../util/text.js';
import { checkCommand } from './command.js';
import type { Finding } from './finding.js';
import { checkModel } from './models.js';
import { checkProvider, checkSandbox } from './providers.js';

export type { Finding };

/** An agent can take half a gigabyte. */
const AGENTS_AT_ONCE = 3;

/** Checks each model and provider of a config, and its sandbox. With a `command`, it tries only that. It spends no tokens. */
export async function* findingsOn(config: Config, command?: string): AsyncGenerator<Finding, void> {
  const redact = createRedactor(secretsOf(config));
  const processes = new Processes();
  const queue = new PQueue({ concurrency: AGENTS_AT_ONCE });
  const checks =
    command !== undefined
      ? [checkCommand(command, config, processes)]
      : [
          ...Object.entries(config.models).map(([name, model]) => checkModel(name, model)),
          ...[...providersOf(config)].map((provider) => queue.add(() => checkProvider(provider, config, processes))),
          checkSandbox(config, processes),
        ];
  try {
    for (const check of checks) {
      const finding = await check;
      yield { ...finding, ...redact({ problem: finding.problem, warning: finding.warning }) };
    }
  } finally {
    await processes.close();
  }
}
