import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../config/schema.js';
import { Denied } from '../contract/errors.js';
import { argumentsOf, type ToolCall, type ToolOutput } from '../contract/message.js';
import type { NetworkAccess } from '../contract/network.js';
import type { FileRules, Policy } from '../contract/policy.js';
import type { ToolContext, ToolDefinition } from '../contract/tool.js';
import { baseEnvironment, namedEnvironment } from '../process/environment.js';
import { findExecutable } from '../process/executable.js';
import type { Processes } from '../process/processes.js';
import { systemClock } from '../util/clock.js';
import { attempt, messageOf } from '../util/errors.js';
import { realPath } from '../util/files/paths.js';
import { CheckRunner } from './checks/runner.js';
import type { McpTools } from './mcp-servers/tools.js';
import type { Web } from './network/web.js';
import { markWriting } from './sandbox/changes.js';
import { tryConfinement, whyNotConfined } from './sandbox/commands.js';
import { fileRules } from './sandbox/rules.js';
import { toolchainEnvironment } from './sandbox/toolchain-data.js';
import { setupOf } from './setup.js';
import { runBash } from './tools/bash.js';
import type { CallContext } from './tools/command.js';
import { bashTool, FILE_TOOLS, WEB_FETCH, webFetchTool } from './tools/definitions.js';
import { ToolObjects } from './tools/tool-objects.js';
import type { FetchingChild } from './tools/web-fetch.js';
import { Worktrees } from './worktrees/worktrees.js';

/** Each task may miss a path of its own. */
const MAX_NOTES = 20;

/** `notify` gets what the user should know of commands and checks. */
export async function openWorkspace(
  config: Config,
  processes: Processes,
  notify?: (note: string) => void,
): Promise<Workspace> {
  const env = { ...baseEnvironment(), ...toolchainEnvironment(), ...namedEnvironment(config.toolEnv) };
  if (config.sandbox !== 'read-only') await tryConfinement(processes);
  const hasServers = Object.keys(config.mcpServers).length > 0;
  const mcp = hasServers
    ? await (await import('./mcp-servers/tools.js')).openMcpTools(config, processes, env)
    : undefined;
  return new Workspace(config, processes, env, mcp, notify);
}

type ChildContext = Omit<CallContext, 'network'> & ToolContext & { run: string; network?: NetworkAccess };

/** Where children work, and the tools that they work with. */
export class Workspace {
  readonly rules: FileRules;
  readonly worktrees: Worktrees;
  readonly checks: CheckRunner;
  readonly objects: ToolObjects;
  private readonly told = new Set<string>();
  private opened: Promise<Web> | undefined;

  constructor(
    config: Config,
    readonly processes: Processes,
    readonly env: Record<string, string>,
    private readonly mcp: McpTools | undefined,
    private readonly notify?: (note: string) => void,
  ) {
    this.objects = new ToolObjects(config.toolObjects);
    this.rules = fileRules(config);
    this.worktrees = new Worktrees(
      processes,
      join(realPath(config.state), 'worktrees'),
      this.rules,
      {
        copy: config.worktree.copy,
        env,
        readable: config.readable,
        isSetupConfined: config.sandbox !== 'full-access',
        writesPackages: config.network.length > 0 && config.sandbox !== 'read-only',
        setup: setupOf(config, this),
      },
      config.sandbox,
    );
    // A test suite often uses more than one core.
    this.checks = new CheckRunner(this, config.checkConcurrency ?? Math.max(2, Math.floor(availableParallelism() / 2)));
  }

  tell(note: string): void {
    if (this.told.has(note) || this.told.size === MAX_NOTES) return;
    this.told.add(note);
    this.notify?.(note);
  }

  /** Its libraries are loaded when it is first asked for. */
  web(): Promise<Web> {
    this.opened ??= import('./network/web.js').then(({ Web }) => new Web(systemClock));
    return this.opened;
  }

  tools({ sandbox, network }: Pick<Policy, 'sandbox' | 'network'>): ToolDefinition[] {
    const confined = sandbox !== 'full-access';
    const hasShell = sandbox !== 'read-only' && findExecutable('bash', this.env) && (!confined || !whyNotConfined());
    const files = FILE_TOOLS.filter(({ readOnly }) => readOnly || sandbox !== 'read-only');
    return [
      ...files,
      ...(hasShell ? [bashTool(confined, network)] : []),
      ...(network ? [webFetchTool(network)] : []),
      ...(this.mcp?.definitions ?? []),
      ...this.objects.definitions,
    ];
  }

  /** Runs a tool that needs a process, a connection or the caller's objects, and so cannot run in a thread. Never rejects. */
  async call(call: ToolCall, context: ChildContext): Promise<ToolOutput> {
    try {
      if (call.name === 'bash') return await runBash(argumentsOf(call), context, this);
      const { signal, cwd, childId } = context;
      const own = this.objects.find(call.name);
      if (own) return await own(argumentsOf(call), { signal, cwd, childId, context: context.context });
      const served = this.mcp?.find(call.name);
      if (served) return await served(argumentsOf(call), context.signal);
      if (call.name === WEB_FETCH)
        return await this.fetch(argumentsOf(call), {
          hosts: [],
          ...context.network,
          run: context.run,
          id: childId,
          signal,
        });
      throw new Error(`There is no tool called ${call.name}.`);
    } catch (error) {
      return failedCall(error);
    }
  }

  /** Whether a tool that the program passed as an object, or one of an MCP server, has this name. */
  hasToolOfUser(name: string): boolean {
    return (this.objects.find(name) ?? this.mcp?.find(name)) !== undefined;
  }

  async fetch(args: Record<string, unknown>, caller: FetchingChild): Promise<ToolOutput> {
    const { webFetch } = await import('./tools/web-fetch.js');
    return webFetch(args, caller, await this.web());
  }

  /** Notes that these calls may write, until what this returns is called. `runBash` tracks a command itself. */
  markWriting(childId: string, cwd: string, calls: ToolCall[]): () => void {
    const ends = calls.flatMap((call) => (call.name === 'bash' ? [] : markWriting(childId, cwd, fileOf(call))));
    return () => ends.map((end) => end());
  }

  async close(): Promise<void> {
    await Promise.all([this.worktrees.close(), this.mcp?.close(), this.opened?.then((web) => web.close())]);
  }
}

export const failedCall = (error: unknown): ToolOutput => ({
  content: messageOf(error),
  isError: true,
  ...(error instanceof Denied && { denied: true }),
});

const fileOf = (call: ToolCall): string | undefined =>
  FILE_TOOLS.some(({ name }) => name === call.name) ? attempt(() => String(argumentsOf(call).path)) : undefined;
