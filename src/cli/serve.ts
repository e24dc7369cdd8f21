import { type Command, Option } from 'commander';
import { type Overrides, overridesSchema } from '../config/overrides.js';
import { SANDBOXES } from '../contract/policy.js';
import { EXIT } from './exit.js';
import { type BudgetFlags, budgetOf, type CommonFlags, count } from './flags.js';
import { SIGNALS } from './supervise.js';

export type ServeFlags = CommonFlags & Overrides & BudgetFlags;

/** A server on standard input and output. */
export interface Served {
  /** Resolves once its client has gone. */
  gone: Promise<void>;
  /** Leaves unfinished children for a later connection. */
  suspend(): Promise<void>;
}

export const withServeFlags = (command: Command): Command =>
  command
    .optionsGroup('Backend:')
    .option('--provider <name>', 'the default one (default: spawn if there is a model, or else an installed agent)')
    .option('--model <name>', "a model from the config, or a vendor's id")
    .option('--base-url <url>', 'the server that has the model')
    .addOption(new Option('--api <api>', 'what that server speaks').choices(overridesSchema.shape.api.unwrap().options))
    .option('--api-key-env <name>', "the variable that holds that server's key")
    .option('-j, --concurrency <n>', 'children at work at once (default: 16)', count)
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
