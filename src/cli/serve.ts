import { type Command, Option } from 'commander';
import { type Overrides, overridesSchema } from '../config/overrides.js';
import type { Served } from '../contract/client.js';
import { SANDBOXES } from '../contract/policy.js';
import { EXIT } from './exit.js';
import { type BudgetFlags, budgetOf, type CommonFlags, count, withBackendFlags } from './flags.js';
import { SIGNALS } from './supervise.js';

export type ServeFlags = CommonFlags & Overrides & BudgetFlags;

export const withServeFlags = (command: Command): Command =>
  withBackendFlags(command, 'the default one (default: spawn if there is a model, or else an installed agent)')
    .optionsGroup('Policy:')
    .addOption(new Option('--sandbox <level>', 'what tools may change (default: read-only)').choices(SANDBOXES))
    .option('--max-depth <n>', 'how deep children may nest (default: 3)', count);

export const overridesOf = (flags: ServeFlags): Overrides =>
  overridesSchema.omit({ state: true }).parse({ ...flags, budget: budgetOf(flags) });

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
