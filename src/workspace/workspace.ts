import type { ToolCall, ToolOutput } from '../contract/message.js';
import type { FileRules, Sandbox } from '../contract/policy.js';
import type { ToolDefinition } from '../contract/tool.js';
import type { CallContext } from '../tools/bash.js';
import type { Worktrees } from '../worktree/worktrees.js';

export interface Workspace {
  readonly rules: FileRules;
  readonly env: Record<string, string>;
  readonly worktrees: Worktrees;
  /** The file tools, `bash` and the MCP servers' tools, as far as this sandbox allows them. */
  tools(sandbox: Sandbox): ToolDefinition[];
  /** Runs a tool that needs a process or a connection, and so cannot run in a thread. Never rejects. */
  call(call: ToolCall, context: CallContext): Promise<ToolOutput>;
  /** Notes that a child's tools that may write are running, until what this returns is called. */
  markWriting(childId: string, cwd: string, calls: ToolCall[]): () => void;
  close(): Promise<void>;
}
