import { join } from 'node:path';
import type { Config } from '../config/schema.js';
import { messageOf } from '../contract/errors.js';
import { argumentsOf, type ToolCall } from '../contract/message.js';
import type { Sandbox } from '../contract/policy.js';
import type { ToolDefinition } from '../contract/tool.js';
import { realPath } from '../files/paths.js';
import { baseEnvironment } from '../process/environment.js';
import { findExecutable } from '../process/executable.js';
import type { Processes } from '../process/processes.js';
import { markWriting } from '../sandbox/changes.js';
import { canConfine } from '../sandbox/confine.js';
import { fileRules } from '../sandbox/rules.js';
import { runBash } from '../tools/bash.js';
import { bashTool, FILE_TOOLS } from '../tools/definitions.js';
import { Worktrees } from '../worktree/worktrees.js';
import type { Workspace } from './workspace.js';

export async function openWorkspace(config: Config, processes: Processes): Promise<Workspace> {
  const rules = fileRules(config);
  const passed = Object.entries(process.env).filter(([name]) => config.toolEnv.includes(name));
  const env = { ...baseEnvironment(), ...(Object.fromEntries(passed) as Record<string, string>) };
  const worktrees = new Worktrees(processes, join(realPath(config.state), 'worktrees'), rules);
  const mcp =
    Object.keys(config.mcpServers).length > 0
      ? await (await import('../mcp-client/tools.js')).openMcpTools(config, processes, env)
      : undefined;

  function builtIn(sandbox: Sandbox): ToolDefinition[] {
    if (sandbox === 'read-only') return FILE_TOOLS.filter(({ readOnly }) => readOnly);
    const confined = sandbox !== 'full-access';
    const hasShell = findExecutable('bash', env) && (!confined || canConfine());
    return hasShell ? [...FILE_TOOLS, bashTool(confined)] : FILE_TOOLS;
  }

  return {
    rules,
    env,
    worktrees,
    tools: (sandbox) => [...builtIn(sandbox), ...(mcp?.definitions ?? [])],
    async call(call, context) {
      try {
        if (call.name === 'bash') return await runBash(argumentsOf(call), context, { processes, rules, env });
        const served = mcp?.find(call.name);
        if (served) return await served(argumentsOf(call), context.signal);
        throw new Error(`There is no tool called ${call.name}.`);
      } catch (error) {
        return { content: messageOf(error), isError: true };
      }
    },
    markWriting(childId, cwd, calls) {
      // A command's changes are tracked by `runBash`.
      const ends = calls.flatMap((call) => (call.name === 'bash' ? [] : markWriting(childId, cwd, fileOf(call))));
      return () => ends.map((end) => end());
    },
    async close() {
      await Promise.all([worktrees.settled(), mcp?.close()]);
    },
  };
}

function fileOf(call: ToolCall): string | undefined {
  try {
    return FILE_TOOLS.some(({ name }) => name === call.name) ? String(argumentsOf(call).path) : undefined;
  } catch {
    return undefined;
  }
}
