import { onAbort } from '../contract/abort.js';
import { formatDuration } from '../contract/budget.js';
import type { ToolOutput } from '../contract/message.js';
import type { FileRules, Sandbox } from '../contract/policy.js';
import { findExecutable } from '../process/executable.js';
import type { Processes } from '../process/processes.js';
import type { ProcessExit, Supervised } from '../process/supervised.js';
import { confine } from '../sandbox/confine.js';
import { type ChangeListener, watchFolder } from '../sandbox/watch.js';
import { Arguments } from './arguments.js';
import { BASH_PARAMETERS } from './definitions.js';
import { BoundedOutput } from './output.js';

const DEFAULT_TIMEOUT = 120_000;
const MAX_TIMEOUT = 3_600_000;
/** Linux takes 128 KB in one argument. */
const MAX_COMMAND_BYTES = 120_000;
const UNATTENDED = { TERM: 'dumb', NO_COLOR: '1', PAGER: 'cat', GIT_PAGER: 'cat', GIT_TERMINAL_PROMPT: '0' };

export interface CallContext {
  cwd: string;
  sandbox: Sandbox;
  /** Added to the environment of any process that the call starts. */
  env: Record<string, string>;
  signal: AbortSignal;
  watcher?: ChangeListener;
}

export interface Shell {
  processes: Processes;
  rules: FileRules;
  env: Record<string, string>;
}

export async function runBash(
  values: Record<string, unknown>,
  context: CallContext,
  shell: Shell,
): Promise<ToolOutput> {
  const { cwd, sandbox, watcher } = context;
  if (sandbox === 'read-only') throw new Error('Denied: the sandbox is read-only.');
  const args = new Arguments(BASH_PARAMETERS, values);
  const command = args.text('command');
  const timeout = Math.min(args.count('timeout_ms', DEFAULT_TIMEOUT), MAX_TIMEOUT);
  if (command.includes('\0') || Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new Error('A command can hold neither a NUL nor more than 120 KB. Write a script to a file, and run that.');
  }

  const env = { ...UNATTENDED, ...shell.env, ...context.env };
  // One pipe keeps output and errors in their order. `--norc`: bash takes a socket as its input to mean ssh.
  const plain = {
    command: findExecutable('bash', env) ?? 'bash',
    args: ['--norc', '-c', `exec 2>&1; ${command}`],
    cwd,
    env,
  };
  const { processes, rules } = shell;
  const watch = await watchFolder(processes, { cwd, sandbox, rules }, watcher);
  let ended: Ended;
  let denied: string[];
  try {
    const options =
      sandbox === 'full-access' ? plain : await confine(plain, { processes, rules, sandbox, scan: watch.before });
    context.signal.throwIfAborted();
    ended = await waitFor(processes.start(options), timeout, context.signal);
  } finally {
    denied = await watch.finish();
  }
  const notes = [ended.failure, denied.length > 0 && `Denied: ${denied.join(', ')} may not be written.`]
    .filter(Boolean)
    .map((note) => `[${note}]`);
  const content = [ended.output, ...notes].filter(Boolean).join('\n') || '[No output.]';
  return notes.length > 0 ? { content, isError: true } : { content };
}

interface Ended {
  output: string;
  failure: string | undefined;
}

async function waitFor(running: Supervised, timeout: number, signal: AbortSignal): Promise<Ended> {
  const output = new BoundedOutput();
  running.stdin.end();
  for (const stream of [running.stdout, running.stderr])
    stream.setEncoding('utf8').on('data', (text) => output.add(text));

  let stopped: string | undefined;
  const stop = (why: string): void => {
    stopped ??= why;
    void running.stop(0);
  };
  const timer = setTimeout(
    stop,
    timeout,
    `Stopped after ${formatDuration(timeout)}. If it needs longer, set timeout_ms.`,
  );
  const forget = onAbort(signal, () => stop('Stopped, with its turn.'));
  const exit = await running.exited;
  clearTimeout(timer);
  forget();
  return { output: String(output).trimEnd(), failure: stopped ?? describe(exit) };
}

function describe({ code, signal, spawnError }: ProcessExit): string | undefined {
  if (spawnError) return `The shell could not be started (${spawnError}).`;
  if (signal) return `Ended by ${signal}.`;
  return code === 0 ? undefined : `Exit status ${code}.`;
}
