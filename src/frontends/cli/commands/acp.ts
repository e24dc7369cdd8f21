import { type Command, Option } from 'commander';
import type { FolderConfig } from '../../../config/folder-config.js';
import type { Overrides } from '../../../config/overrides.js';
import { readText } from '../../../config/text.js';
import { type BackendOrder, backendOrderSchema } from '../../../contract/acp-extensions.js';
import { parse } from '../../../contract/parse.js';
import { serveAcp } from '../../acp/agent.js';
import { overridesOf, runBudgetOf, withBudgetFlags } from '../flags.js';
import { loadFolderConfig, stateElsewhere } from '../folder-config.js';
import { type ServeFlags, serveUntilGone, withServeFlags } from '../serve.js';
import { tracedRuntime } from '../traces.js';

type Flags = ServeFlags & { agent?: string; backendOf?: string };

export function define(command: Command): void {
  command.description('Is an ACP agent on standard input and output. Each session is a continuable child.');
  withServeFlags(command)
    .option('--agent <name>', 'an agent definition for each session (see: offshoot agents)')
    .option('--no-delegate', 'give sessions no subagents')
    .addOption(new Option('--backend-of <file>').hideHelp());
  withBudgetFlags(command).action(acp);
}

async function acp({ delegate, ...flags }: Flags): Promise<void> {
  const order = flags.backendOf ? parse(backendOrderSchema, JSON.parse(readText(flags.backendOf))) : undefined;
  const overrides = overridesOf({ ...flags, delegate: order?.delegate ?? delegate });
  const open = (cwd: string): Promise<FolderConfig> =>
    order ? asBackend(cwd, flags, overrides, order) : loadFolderConfig(cwd, flags, overrides);
  // Bad flags are refused now, where a person who tries the command will see it.
  await open(process.cwd());
  await serveUntilGone(
    serveAcp({
      loadFolderConfig: open,
      openRuntime: tracedRuntime,
      // A backend's persona has the instructions that the outer Offshoot chose.
      task: { agent: flags.agent, persona: order?.persona, instructions: order && false },
      budget: runBudgetOf(flags),
      isBackend: order !== undefined,
    }),
  );
}

/** The project's config and state folder are the outer Offshoot's, so a backend has others. */
async function asBackend(
  cwd: string,
  flags: Flags,
  overrides: Overrides,
  { hidden, locked }: BackendOrder,
): Promise<FolderConfig> {
  const own = { config: flags.config ?? (false as const), state: flags.state ?? `${stateElsewhere(cwd)}-backend` };
  const { config, launch } = await loadFolderConfig(cwd, own, overrides);
  return { config: { ...config, hidden, sources: [...config.sources, ...locked] }, launch, warnings: [] };
}
