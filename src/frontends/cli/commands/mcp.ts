import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Overrides } from '../../../config/overrides.js';
import { messageOf } from '../../../util/errors.js';
import { serveMcp } from '../../mcp/server.js';
import { count, duration, given, overridesOf, runBudgetOf, withBudgetFlags } from '../flags.js';
import { loadFolderConfig } from '../folder-config.js';
import { note } from '../output/streams.js';
import { type ServeFlags, serveUntilGone, withServeFlags } from '../serve.js';
import { tracedRuntime } from '../traces.js';

type Flags = ServeFlags & { cwd?: string; wait?: number; maxResultBytes?: number };

const EXAMPLES = `
Examples:
  claude mcp add --scope user offshoot -- offshoot mcp
  codex mcp add offshoot -- offshoot mcp --sandbox workspace-write`;

export function define(command: Command): void {
  command.description('Serves the delegation tools to an MCP client, on standard input and output.');
  withBudgetFlags(withServeFlags(command).option('--delegate', "let the client's children start children"))
    .optionsGroup('Client:')
    .option('--cwd <dir>', "the folder to work in (default: the client's root, or else this one)")
    .option('--wait <duration>', 'how long a call waits before it hands back ids (default: by client)', duration)
    .option('--max-result-bytes <n>', 'the size of one result (default: by client)', count)
    .addHelpText('after', EXAMPLES)
    .action(mcp);
}

async function mcp(flags: Flags): Promise<void> {
  const overrides = overridesOf(flags);
  const folder = flags.cwd && resolve(flags.cwd);
  await refuseBadFlags(folder, flags, overrides);
  await serveUntilGone(
    serveMcp({
      folder,
      limits: given({ patienceMs: flags.wait, maxResultBytes: flags.maxResultBytes }),
      budget: runBudgetOf(flags),
      loadFolderConfig: (cwd, preferred) => loadFolderConfig(cwd, flags, overrides, preferred),
      openRuntime: tracedRuntime,
      warn: (text) => note(`offshoot: ${text}`),
    }),
  );
}

/** A mistake in a file that no flag names does not stop the server, which reports it. A client would hide our exit. */
async function refuseBadFlags(folder: string | undefined, flags: Flags, overrides: Overrides): Promise<void> {
  try {
    await loadFolderConfig(folder ?? '.', flags, overrides);
  } catch (error) {
    if (folder || flags.config || process.stdin.isTTY) throw error;
    if (await loadFolderConfig('.', flags, {}).catch(() => undefined)) throw error;
    note(`offshoot: ${messageOf(error)}`);
  }
}
