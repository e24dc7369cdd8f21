import { randomUUID } from 'node:crypto';
import type { NetworkAccess } from '../../contract/network.js';
import type { FileRules, Sandbox } from '../../contract/policy.js';
import { findExecutable } from '../../process/executable.js';
import type { Processes } from '../../process/processes.js';
import type { Supervised } from '../../process/supervised.js';
import { onAbort } from '../../util/abort.js';
import type { CommandNetwork } from '../network/command-network.js';
import { hostsMissedIn } from '../network/missed-hosts.js';
import { confineCommand, movesFolders } from '../sandbox/commands.js';
import { notesOnHiddenPaths } from '../sandbox/hidden-paths.js';
import { movesInto, moveText } from '../sandbox/origin.js';
import { reachOf } from '../sandbox/reach.js';
import { type ChangeListener, watchFolder } from '../sandbox/watch.js';
import { COPIES_NOTE, copyPackagesIfNeeded, noteRefusedWrite } from '../worktrees/package-copies.js';
import { BoundedOutput, bounded } from './output.js';

/** Linux takes 128 KB in one argument. */
export const MAX_COMMAND_BYTES = 120_000;
const UNATTENDED = { TERM: 'dumb', NO_COLOR: '1', PAGER: 'cat', GIT_PAGER: 'cat', GIT_TERMINAL_PROMPT: '0' };

/**
 * Node gives a process sockets, which cannot be opened as `/dev/stdout`, so the command gets pipes. One pipe keeps output
 * and errors in their order. What it leaves in the background holds that pipe open, so a mark tells of its end.
 */
const RELAY = `{ "$BASH" --norc -c "$1" bash 2>&1; printf '\\0%s %s\\0' "$0" $?; } 2>/dev/null | cat`;
const MARK_CHARS = 50;

export interface CallContext {
  cwd: string;
  sandbox: Sandbox;
  /** Added to the environment of any process that the call starts. */
  env: Record<string, string>;
  signal: AbortSignal;
  watcher?: ChangeListener;
  /** What a confined command may reach. With `true` it keeps the whole network. */
  network?: NetworkAccess | true;
}

export interface Shell {
  processes: Processes;
  rules: FileRules;
  env: Record<string, string>;
  /** Tells the user of a setting that a command needed. */
  tell?(note: string): void;
}

export interface Command {
  text: string;
  timeout: number;
  input?: string;
  /** How many characters of its output to keep, if more than a model is shown. */
  maxOutput?: number;
}

export type Ending =
  | { type: 'exit'; status: number }
  | { type: 'signal'; signal: string }
  | { type: 'timeout' | 'aborted' }
  | { type: 'not-started'; cause: string };

export interface Ended {
  output: string;
  ending: Ending;
  /** The locked paths that it wrote, which have been undone. */
  denied: string[];
  /** It failed for want of its own copies of the packages, which the next command will have. */
  needsCopies?: boolean;
  /** Names a path outside its folder that it failed on, and that the sandbox hides. */
  hiddenPath?: string;
}

type Outcome = Omit<Ended, 'denied'>;

const hasFailed = ({ ending }: Outcome): boolean => ending.type === 'exit' && ending.status !== 0;

/** Runs a shell command in a child's folder, under its sandbox. It throws if that sandbox cannot be had. */
export async function runCommand(command: Command, context: CallContext, shell: Shell): Promise<Ended> {
  const { network: access, sandbox } = context;
  if (typeof access !== 'object' || sandbox === 'full-access') return runOn(access === true, command, context, shell);
  const network =
    access.hosts.length > 0
      ? await (await import('../network/command-network.js')).openCommandNetwork(access, shell.processes)
      : undefined;
  const ended = await runOn(network ?? false, command, context, shell).finally(network?.close);
  const missed = hasFailed(ended) ? await hostsMissedIn(bounded(ended.output), access.hosts) : [];
  for (const host of missed) access.report?.({ type: 'refused', host });
  const refused = [...new Set([...(network?.refused ?? []), ...missed])];
  if (refused.length === 0) return ended;
  const note = `[Denied: ${refused.join(', ')} may not be reached. Only the user can allow that, with --network.]`;
  return { ...ended, output: `${ended.output}\n${note}`.trimStart() };
}

async function runOn(
  network: boolean | CommandNetwork,
  command: Command,
  context: CallContext,
  shell: Shell,
): Promise<Ended> {
  const { cwd, sandbox, watcher, signal } = context;
  const proxied = typeof network === 'object' ? network : undefined;
  const { processes, rules } = shell;
  const env = { ...UNATTENDED, ...shell.env, ...context.env, ...proxied?.env };
  const scope = { cwd, sandbox, rules };
  await copyPackagesIfNeeded(cwd, rules);
  const reach = await reachOf(processes, scope, env, {
    movesFolders: movesFolders(sandbox),
    hasHosts: proxied !== undefined,
  });
  const text = reach.worktree ? moveText(command.text, movesInto(reach.worktree)) : command.text;
  const mark = randomUUID();
  const script = (proxied?.prelude ?? '') + (command.input ? `cat | ${RELAY}` : `exec </dev/null; ${RELAY}`);
  // `--norc`: bash takes a socket as its input to mean ssh.
  const args = ['--norc', '-c', script, mark, text];
  const plain = { command: findExecutable('bash', env) ?? 'bash', args, cwd, env };
  const watch = await watchFolder(processes, scope, watcher);
  let ended: Outcome;
  let denied: string[];
  try {
    const options =
      sandbox === 'full-access'
        ? { ...plain, env: reach.env }
        : await confineCommand(plain, { processes, rules, sandbox, network, reach, scan: watch.before });
    signal.throwIfAborted();
    ended = await waitFor(processes.start(options), command, mark, signal);
  } finally {
    denied = await watch.finish();
  }
  const needsCopies = hasFailed(ended) && noteRefusedWrite(ended.output, reach.worktree, rules);
  const hidden = hasFailed(ended) ? notesOnHiddenPaths(bounded(ended.output), scope, reach) : [];
  const notes = hidden.map(({ text }) => text);
  if (needsCopies) notes.push(COPIES_NOTE);
  for (const note of notes) shell.tell?.(note);
  const output = [ended.output, ...notes.map((note) => `[${note}]`)].join('\n');
  return {
    ...ended,
    output,
    denied,
    needsCopies,
    hiddenPath: hidden.find(({ isBeyondSandbox }) => isBeyondSandbox)?.text,
  };
}

async function waitFor(
  running: Supervised,
  { timeout, input, maxOutput }: Command,
  mark: string,
  signal: AbortSignal,
): Promise<Outcome> {
  const output = new BoundedOutput(maxOutput);
  let ending: Ending | undefined;
  const end = (how: Ending): void => {
    ending ??= how;
    void running.stop(0);
  };
  const markPattern = new RegExp(`\0${mark} (\\d+)\0`);
  let held = '';
  running.stdin.end(input);
  running.stdout.setEncoding('utf8').on('data', (text) => {
    const [before = '', status, after = ''] = (held + text).split(markPattern);
    output.add((before + after).slice(0, -MARK_CHARS));
    held = (before + after).slice(-MARK_CHARS);
    if (status) end({ type: 'exit', status: Number(status) });
  });

  const timer = setTimeout(end, timeout, { type: 'timeout' });
  const forget = onAbort(signal, () => end({ type: 'aborted' }));
  const exit = await running.exited;
  clearTimeout(timer);
  forget();
  output.add(held);
  // With no mark, either the command killed its whole group, or the shell or the sandbox never came to run it.
  const cause = exit.spawnError ?? running.errorTail().trim();
  if (exit.signal) ending ??= { type: 'signal', signal: exit.signal };
  ending ??= cause ? { type: 'not-started', cause } : { type: 'exit', status: exit.code || 1 };
  return { output: String(output).trimEnd(), ending };
}
