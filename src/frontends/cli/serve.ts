import type { Command } from 'commander';
import type { Overrides } from '../../config/overrides.js';
import type { Served } from '../../contract/client.js';
import { EXIT } from './exit.js';
import { type BudgetFlags, type CommonFlags, withBackendFlags, withMaxWaitFlag, withPolicyFlags } from './flags.js';
import { SIGNALS } from './signals.js';

export type ServeFlags = CommonFlags & Overrides & BudgetFlags;

export const withServeFlags = (command: Command): Command =>
  withPolicyFlags(
    withMaxWaitFlag(
      withBackendFlags(command, 'the default one (default: spawn if there is a model, or else an installed agent)'),
    ),
  );

/** Clients end a server by closing its input, by a signal, or by both in quick succession. */
export async function serveUntilGone({ gone, suspend }: Served): Promise<void> {
  const signalled = new Promise<number>((resolve) => {
    for (const signal of SIGNALS) process.on(signal, () => resolve(EXIT.stopped));
  });
  process.exitCode = await Promise.race([signalled, gone.then(() => EXIT.ok)]);
  await suspend();
  // A client that has stopped reading would keep the process alive.
  process.exit();
}
