import { type Command, InvalidArgumentError, Option } from 'commander';
import { overridesSchema } from '../config/overrides.js';
import { readCount, readDollars, writtenDuration } from '../config/written.js';
import type { Budget, RunBudget } from '../contract/budget.js';
import { messageOf } from '../contract/errors.js';
import { parse } from '../contract/schema.js';
import { RESULT_FORMATS, type ResultFormat } from './output/results.js';

/** Every command has these. `config` is false after `--no-config`. */
export interface CommonFlags {
  config?: string | false;
  state?: string;
}

export interface OutputFlags {
  json?: boolean;
  format?: ResultFormat;
  ordered?: boolean;
}

export interface BudgetFlags extends Budget {
  runTokens?: number;
  runCost?: number;
}

/** Makes a reader's refusal name the flag. */
export function flagValue<T>(read: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return read(text.trim());
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

const aboveZero = (read: (text: string) => number): ((text: string) => number) =>
  flagValue((text) => {
    const value = read(text);
    if (value > 0 && value <= Number.MAX_SAFE_INTEGER) return value;
    throw new Error(value > 0 ? 'That is too large.' : 'Expected a number above zero.');
  });

export const count = aboveZero(readCount);
const dollars = aboveZero(readDollars);
export const duration = flagValue((text) => parse(writtenDuration, text));

export const withOutputFlags = (command: Command): Command =>
  command
    .optionsGroup('Output:')
    .addOption(new Option('--json', 'one JSON object a line').conflicts('format'))
    .addOption(new Option('--format <format>', 'how results are written').choices(RESULT_FORMATS))
    .option('--ordered', "in the tasks' order, not as they end");

export const formatOf = ({ json, format = 'text' }: OutputFlags): ResultFormat => (json ? 'json' : format);

export const withBackendFlags = (
  command: Command,
  provider = 'spawn, codex, claude-code, or one from the config',
): Command =>
  command
    .optionsGroup('Backend:')
    .option('--provider <name>', provider)
    .option('--model <name>', "a model from the config, or a vendor's id")
    .option('--base-url <url>', 'the server that has the model')
    .addOption(new Option('--api <api>', 'what that server speaks').choices(overridesSchema.shape.api.unwrap().options))
    .option('--api-key-env <name>', "the variable that holds that server's key")
    .option('-j, --concurrency <n>', 'children at work at once (default: 16)', count);

export const withBudgetFlags = (command: Command): Command =>
  command
    .optionsGroup('Budgets:')
    .option('--max-steps <n>', 'model calls for each task', count)
    .option('--tokens <n>', 'tokens for each task, with its descendants', count)
    .option('--cost <dollars>', 'dollars for each task, with its descendants', dollars)
    .option('--timeout <duration>', 'time for each task, such as 90s or 5m', duration)
    .option('--run-tokens <n>', 'tokens for the whole run', count)
    .option('--run-cost <dollars>', 'dollars for the whole run', dollars);

export const budgetOf = ({ maxSteps, tokens, cost, timeout }: BudgetFlags): Budget =>
  given({ maxSteps, tokens, cost, timeout });

export const runBudgetOf = ({ runTokens, runCost }: BudgetFlags): RunBudget =>
  given({ tokens: runTokens, cost: runCost });

/** Without the flags that were left out, which would otherwise erase what they are laid over. */
export const given = <T extends object>(values: T): Partial<T> =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
