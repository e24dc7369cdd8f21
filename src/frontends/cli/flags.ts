import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Overrides, overridesSchema } from '../../config/overrides.js';
import { TASK_FORMATS } from '../../config/tasks/format.js';
import { readCount, readDollars, readPrice, writtenDuration, writtenEffort } from '../../config/written.js';
import type { Budget, RunBudget } from '../../contract/budget.js';
import { overlay } from '../../contract/budget.js';
import { invalid } from '../../contract/errors.js';
import { EFFORTS } from '../../contract/model.js';
import { parse } from '../../contract/parse.js';
import { SANDBOXES, type Sandbox } from '../../contract/policy.js';
import type { RunLimits } from '../../contract/runtime.js';
import { messageOf } from '../../util/errors.js';
import { shellWord } from '../../util/text.js';
import { RESULT_FORMATS, type ResultFormat } from './output/results.js';

export interface CommonFlags {
  config?: string | false;
  state?: string;
}

export interface OutputFlags {
  json?: boolean;
  format?: ResultFormat;
  ordered?: boolean;
  join?: boolean;
  output?: string;
  expect?: string;
  /** Only `results` has these. */
  failed?: boolean;
  wrong?: boolean;
  changed?: boolean;
}

export interface BudgetFlags extends Budget {
  runTokens?: number;
  runCost?: number;
}

/** In place of a cap's number, it removes that cap. */
const NO_CAP = 'none';

export type LimitFlags = Partial<Record<'runTokens' | 'runCost', number | typeof NO_CAP>> & { concurrency?: number };

/** Wraps a parser so that its error names the flag. */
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
const effort = flagValue((text) => parse(writtenEffort, text));

export const withOutputFlags = (command: Command): Command =>
  command
    .optionsGroup('Output:')
    .addOption(new Option('--json', 'one JSON object a line').conflicts('format'))
    .addOption(new Option('--format <format>', 'how results are written').choices(RESULT_FORMATS))
    .option('--ordered', "in the tasks' order, not as they end")
    .option('--join', "write the input's rows, in its order and format, with each answer beside its row")
    .addOption(
      new Option(
        '-o, --output <file>',
        'write them to a .csv, .tsv, .xlsx, .json, .jsonl, .yaml or text file',
      ).conflicts(['json', 'format']),
    );

export const withExpectFlag = (command: Command): Command =>
  command.option('--expect <template>', 'the right answer, such as {{answer}}, which the model never sees');

export function refuseFreshAlone({ fresh, name }: { fresh?: boolean; name?: string }): void {
  if (fresh && name === undefined) throw invalid('--fresh applies only with --name.');
}

export const formatOf = ({ json, format = 'text' }: OutputFlags): ResultFormat => (json ? 'json' : format);

export const outputWords = ({ json, format, ordered, join, output }: OutputFlags): string[] =>
  [
    json && '--json',
    format && `--format ${format}`,
    ordered && '--ordered',
    join && '--join',
    output && `--output ${shellWord(output)}`,
  ].filter((word) => typeof word === 'string');

const PROMPT_FILE = new Option('--prompt-file <file>', 'the same, from a file');

export const withTaskFlags = (command: Command, promptFile = PROMPT_FILE): Command =>
  command
    .option('-p, --prompt <text>', 'one task; with a file, a template with {} or {{column}}')
    .addOption(promptFile.conflicts('prompt'))
    .option(
      '--attach <path>',
      'a text, .docx, .xlsx, PDF or image file, or a template of its path; may be repeated',
      (path: string, paths: string[] = []) => [...paths, path],
    )
    .option('--label <template>', "each task's name in results")
    // Not as commander's negation, which would be a flag that is always set.
    .addOption(Object.assign(new Option('--no-tools', 'offer the model no tools'), { negate: false }))
    .addOption(new Option('--input-format <format>', "where the file's name does not tell").choices(TASK_FORMATS))
    .addOption(new Option('-0, --null', 'NULs separate the lines, as from find -print0').conflicts('inputFormat'))
    .option('--sheet <name>', 'of an .xlsx file (default: the first that has the columns)')
    .option('--agent <name>', 'an agent definition (see: offshoot agents)')
    .option('--output-schema <file>', 'a JSON Schema, or a file of one, for structured results')
    .addOption(new Option('--isolation <kind>', 'a git worktree and branch for each task').choices(['worktree']))
    .option('--base <ref>', 'the branch, tag or commit that each worktree starts from; implies --isolation worktree');

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
const names = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(/\s*,\s*/).filter(Boolean),
];

export const withCheckFlags = (command: Command): Command =>
  command
    .optionsGroup('Checks:')
    .option('--check <command>', 'must exit 0 once a child has answered; a failure goes back to the child')
    .option('--rounds <n>', 'how many answers are checked (default: 3)', count)
    .option('--protect <glob>', 'files that a child cannot change in order to pass; may be repeated', repeated)
    .option('--check-timeout <duration>', 'time for one run of the check (default: 10m)', duration);

export const withCandidateFlags = (command: Command): Command =>
  command
    .option('--escalate <names>', 'providers or models to try in turn if the check still fails', names)
    .option('--best-of <n>', 'run this many candidates for each task, and keep one', count)
    .option('--judge <prompt>', 'with --best-of: how a child picks among those that pass');

export const withModelFlags = (command: Command): Command =>
  command
    .option('--model <name>', "a model from the config, or a vendor's id")
    .option('--base-url <url>', 'the server that has the model')
    .addOption(new Option('--api <api>', 'what that server speaks').choices(overridesSchema.shape.api.unwrap().options))
    .option('--api-key-env <name>', "the variable that holds that server's key")
    .addOption(
      new Option('--tier <tier>', 'half the price for slower answers: in minutes, or in a batch within a day').choices([
        'flex',
        'batch',
      ]),
    )
    .option('--price <in,out>', 'dollars per million input and output tokens', flagValue(readPrice));

export const withEffortFlag = (command: Command): Command =>
  command.option('--effort <level>', `how hard it thinks: ${EFFORTS.join(', ')}`, effort);

export const withProviderFlags = (
  command: Command,
  provider = 'spawn, codex, claude-code, or one from the config',
): Command => withModelFlags(command.optionsGroup('Backend:').option('--provider <name>', provider));

export const withBackendFlags = (command: Command, provider?: string): Command =>
  withEffortFlag(withProviderFlags(command, provider)).option(
    '-j, --concurrency <n>',
    'children at work at once (default: 16)',
    count,
  );

export const withMaxWaitFlag = (command: Command): Command =>
  command.option('--max-wait <duration>', 'how long to wait for a backend that is down (default: 15m)', duration);

/** It may be given more than once. Its hosts are read with the other overrides, whose errors quote no password. */
export const withNetworkFlag = (command: Command, description: string): Command =>
  command.option('--network <hosts>', description, (hosts, earlier: string[] = []) => [...earlier, hosts]);

export const withSandboxFlags = (command: Command, usual: Sandbox = 'read-only'): Command =>
  withNetworkFlag(
    command.addOption(new Option('--sandbox <level>', `what tools may change (default: ${usual})`).choices(SANDBOXES)),
    "what children may reach, such as example.com,localhost:5432 or '*' (default: none)",
  );

export const withReadableFlag = (command: Command): Command =>
  command.option(
    '--readable <path>',
    'a folder that commands may read (repeatable)',
    (path, earlier: string[] = []) => [...earlier, resolve(path)],
  );

export const withPolicyFlags = (command: Command, usualSandbox?: Sandbox): Command =>
  withReadableFlag(withSandboxFlags(command.optionsGroup('Policy:'), usualSandbox))
    .option('--approve <tools>', "tools whose calls wait until you allow them, such as bash or 'mcp__github__*'", names)
    .option('--ask', 'let children ask you questions')
    .option('--max-depth <n>', 'how deep children may nest (default: 3)', count)
    // Commander would otherwise make it true by default, and so override the config.
    .addOption(new Option('--instructions').hideHelp())
    .option('--no-instructions', "leave out the project's AGENTS.md, CLAUDE.md and rules");

export const withBudgetFlags = (command: Command): Command => withRunBudgetFlags(withTaskBudgetFlags(command));

const withTaskBudgetFlags = (command: Command): Command =>
  command
    .optionsGroup('Budgets:')
    .option('--max-steps <n>', 'model calls for each task', count)
    .option('--tokens <n>', 'tokens for each task, with its descendants', count)
    .option('--cost <dollars>', 'dollars for each task, with its descendants', dollars)
    .option('--timeout <duration>', 'time for each task, such as 90s or 5m', duration);

export function withRunBudgetFlags(command: Command, takesNone = false): Command {
  const cap = (flags: string, what: string, read: (text: string) => number): Option =>
    new Option(flags, `${what} for the whole run${takesNone ? `, or ${NO_CAP} to remove the cap` : ''}`).argParser(
      (text) => (takesNone && text.trim().toLowerCase() === NO_CAP ? NO_CAP : read(text)),
    );
  return command
    .addOption(cap('--run-tokens <n>', 'tokens', count))
    .addOption(cap('--run-cost <dollars>', 'dollars', dollars));
}

export const budgetOf = ({ maxSteps, tokens, cost, timeout }: BudgetFlags): Budget =>
  given({ maxSteps, tokens, cost, timeout });

/** These are stored in the state folder, so they do not name it. */
export const overridesOf = (flags: Omit<Overrides, 'escalate'> & BudgetFlags): Overrides =>
  parse(overridesSchema.omit({ state: true }), { ...flags, budget: budgetOf(flags) });

export const runBudgetOf = ({ runTokens, runCost }: BudgetFlags): RunBudget =>
  given({ tokens: runTokens, cost: runCost });

/** Nothing if no flag sets a limit of the run. */
export function limitsOf(flags: LimitFlags): RunLimits | undefined {
  const { concurrency, runTokens, runCost } = flags;
  const [tokens, cost] = [runTokens, runCost].map((cap) => (cap === NO_CAP ? null : cap));
  return (concurrency ?? runTokens ?? runCost) ? { concurrency, runBudget: given({ tokens, cost }) } : undefined;
}

/** Drops undefined values, which would erase the defaults that they are spread over. */
export const given = <T extends object>(values: T): Partial<T> => overlay<Partial<T>>({}, values);

export const withPullRequestFlag = (command: Command): Command =>
  command.option('--pr', 'then push that branch, and open a draft pull request with gh or update the open one');
