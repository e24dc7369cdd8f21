import { hostname } from 'node:os';
import type { Command } from 'commander';
import { asClusterWorker } from '../../../admin/worker.js';
import { overridesSchema } from '../../../config/overrides.js';
import { redisUrl } from '../../../config/schema.js';
import { invalid } from '../../../contract/errors.js';
import { durationText, parse } from '../../../contract/parse.js';
import { sleep } from '../../../util/abort.js';
import { configure } from '../configure.js';
import { type CommonFlags, flagValue, withBackendFlags, withMaxWaitFlag, withNetworkFlag } from '../flags.js';
import { note } from '../output/streams.js';
import { counted } from '../output/text.js';
import { nextSignal } from '../signals.js';

type Flags = CommonFlags & { url?: string; name: string; drain: number };

const DRAIN_SIGNALS = ['SIGINT', 'SIGTERM'];

export function define(command: Command): void {
  command
    .description("Runs tasks for the cluster providers that use this Redis, with this machine's own config and keys.")
    .option('--url <url>', 'redis://… or rediss://… (default: $OFFSHOOT_REDIS_URL, which keeps a password out of ps)')
    .option('--name <name>', 'what list and the dashboard call this worker', `${hostname()}/${process.pid}`)
    .option(
      '--drain <duration>',
      'after SIGTERM, how long tasks may go on before others take them (default: 25s)',
      flagValue((text) => parse(durationText, text)),
    );
  withMaxWaitFlag(withBackendFlags(command)).option(
    '--sandbox <level>',
    'the widest sandbox that a task may have here (default: read-only)',
  );
  withNetworkFlag(command, 'all that a task may reach from here (default: none)').action(serve);
}

async function serve({ url = process.env.OFFSHOOT_REDIS_URL, name, drain = 25_000, ...flags }: Flags): Promise<void> {
  if (!url) throw invalid('Say which Redis to serve, with --url or OFFSHOOT_REDIS_URL.');
  const address = parse(redisUrl, url);
  const loaded = await configure(flags, parse(overridesSchema.omit({ state: true }), flags));
  await asClusterWorker(loaded.config, { url: address, name }, async ({ worker, cluster, providers, config }) => {
    const signalled = nextSignal(DRAIN_SIGNALS);
    note(
      `Worker ${name} is serving ${cluster}: ${config.concurrency} at a time, up to ${config.sandbox}, on ${providers.join(', ')}.`,
    );

    await signalled;
    note(`Draining ${counted(worker.running, 'task')}. Signal again to hand them to other workers now.`);
    const waiting = new AbortController();
    await Promise.race([worker.drain(), nextSignal(DRAIN_SIGNALS, waiting.signal), sleep(drain, waiting.signal)]);
    waiting.abort();
  });
}
