// The flags that `run` and `fix` have in common.
import { type Command, Option } from 'commander';
import type { Sandbox } from '../../contract/policy.js';
import type { SubmitOptions } from '../../contract/runtime.js';
import {
  count,
  type OutputFlags,
  withBackendFlags,
  withBudgetFlags,
  withMaxWaitFlag,
  withOutputFlags,
  withPolicyFlags,
} from './flags.js';

export interface RunFlags extends OutputFlags, Pick<SubmitOptions, 'name' | 'fresh' | 'limit' | 'sample'> {
  detach?: boolean;
  dryRun?: boolean;
  ui?: boolean;
  merge?: string;
  pr?: boolean;
}

export const withNameFlags = (command: Command): Command =>
  command
    .option('--continuable', 'keep each child for more turns (see: offshoot send)')
    .option('--name <name>', 'do only the tasks that are new or changed since the last run of this name')
    .option('--fresh', 'with --name: reuse nothing')
    .option('--limit <n>', 'do only the first tasks, as a trial', count)
    .addOption(new Option('--sample <n>', 'the same, on tasks picked at random').argParser(count).conflicts('limit'));

export function withRunFlags(command: Command, usualSandbox?: Sandbox): Command {
  withPolicyFlags(withMaxWaitFlag(withBackendFlags(command)), usualSandbox).addOption(
    new Option('--delegate', 'let children start children').conflicts('noTools'),
  );
  return withOutputFlags(withBudgetFlags(command))
    .addOption(new Option('--detach', "run in the background, and print the run's id").conflicts(['ordered', 'dryRun']))
    .addOption(new Option('--ui', 'also serve the dashboard, and print its link').conflicts(['detach', 'dryRun']))
    .option('--dry-run', 'check the tasks, show where each would go, and forecast the cost');
}
