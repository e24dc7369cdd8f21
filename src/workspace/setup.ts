import type { Config } from '../config/schema.js';
import { networkEnvironment } from '../process/environment.js';
import { lastWords, oneLine } from '../util/text.js';
import { runCommand, type Shell } from './tools/command.js';
import type { Preparation } from './worktrees/prepare.js';

const TIMEOUT_MS = 30 * 60_000;

/** It may run the repository's own scripts, so it is confined as a child is. It keeps the network, to install things. */
export function setupOf({ worktree: { setup: text }, sandbox: widest }: Config, shell: Shell): Preparation['setup'] {
  if (text === undefined) return undefined;
  const sandbox = widest === 'full-access' ? widest : 'workspace-write';
  return async (cwd, signal = new AbortController().signal) => {
    const context = { cwd, sandbox, signal, network: true, env: networkEnvironment() } as const;
    const { output, ending } = await runCommand({ text, timeout: TIMEOUT_MS }, context, shell);
    if (ending.type === 'exit' && ending.status === 0) return;
    const cause = ending.type === 'not-started' ? ending.cause : output || ending.type;
    throw new Error(`worktree.setup (${oneLine(text, 100)}) failed: ${lastWords(cause, 500)}`);
  };
}
