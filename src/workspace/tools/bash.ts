import { formatDuration } from '../../contract/budget.js';
import { Denied } from '../../contract/errors.js';
import type { ToolOutput } from '../../contract/message.js';
import { realPath } from '../../util/files/paths.js';
import { movesFolders } from '../sandbox/commands.js';
import { movesInto, moveText, worktreeAround } from '../sandbox/origin.js';
import { Arguments } from './arguments.js';
import { type CallContext, type Ending, MAX_COMMAND_BYTES, runCommand, type Shell } from './command.js';
import { BASH_PARAMETERS } from './definitions.js';

const DEFAULT_TIMEOUT = 120_000;
const MAX_TIMEOUT = 3_600_000;

export async function runBash(
  values: Record<string, unknown>,
  context: CallContext,
  shell: Shell,
): Promise<ToolOutput> {
  if (context.sandbox === 'read-only') throw new Error('Denied: the sandbox is read-only.');
  const args = new Arguments(BASH_PARAMETERS, values);
  const text = args.text('command');
  const timeout = Math.min(args.count('timeout_ms', DEFAULT_TIMEOUT), MAX_TIMEOUT);
  if (text.includes('\0') || Buffer.byteLength(text) > MAX_COMMAND_BYTES) {
    throw new Error('A command can hold neither a NUL nor more than 120 KB. Write a script to a file, and run that.');
  }
  // Rewriting the path could spoil a text that the command writes.
  const worktree = movesFolders(context.sandbox) ? undefined : worktreeAround(realPath(context.cwd));
  if (worktree && moveText(text, movesInto(worktree)) !== text) {
    throw new Denied(
      `${worktree.checkout} is the user's checkout, and you work in a copy. Use ${worktree.top} in its place, or a relative path.`,
    );
  }

  const { output, ending, denied } = await runCommand({ text, timeout }, context, shell);
  const notes = [describe(ending, timeout), denied.length > 0 && `Denied: ${denied.join(', ')} may not be written.`]
    .filter(Boolean)
    .map((note) => `[${note}]`);
  const content = [output, ...notes].filter(Boolean).join('\n') || '[No output.]';
  return notes.length > 0 ? { content, isError: true, ...(denied.length > 0 && { denied: true }) } : { content };
}

function describe(ending: Ending, timeout: number): string | undefined {
  switch (ending.type) {
    case 'exit':
      return ending.status === 0 ? undefined : `Exit status ${ending.status}.`;
    case 'signal':
      return `Ended by ${ending.signal}.`;
    case 'timeout':
      return `Stopped after ${formatDuration(timeout)}. If it needs longer, set timeout_ms.`;
    case 'aborted':
      return 'Stopped, with its turn.';
    case 'not-started':
      return `The shell could not be started (${ending.cause}).`;
  }
}
