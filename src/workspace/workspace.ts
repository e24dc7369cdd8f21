import type { ToolCall, ToolOutput } from '../contract/message.js';
import type { FileRules, Sandbox } from '../contract/policy.js';
import type { Artifact } from '../contract/result.js';
import type { ToolDefinition } from '../contract/tool.js';
import type { CallContext } from '../tools/bash.js';

/** Where children work, and the tools that they work with. */
export interface Workspace {
  readonly rules: FileRules;
  /** The whole environment of a tool. */
  readonly env: Record<string, string>;
  /** The file tools, `bash` and the MCP servers' tools, as far as this sandbox allows them. */
  tools(sandbox: Sandbox): ToolDefinition[];
  /** Runs a tool that needs a process or a connection, and so cannot run in a thread. Never rejects. */
  call(call: ToolCall, context: CallContext): Promise<ToolOutput>;
  /** Notes that a child's tools that may write are running, until what this returns is called. */
  markWriting(childId: string, cwd: string, calls: ToolCall[]): () => void;
  /** Throws a `SubagentError` unless a worktree can be made from this folder. */
  checkWorktree(cwd: string): void;
  /** Makes the child's worktree, or finds it again after a crash or an earlier turn. Gives the folder to work in. */
  enterWorktree(childId: string, cwd: string): Promise<string>;
  /**
   * Commits the child's edits to its branch and removes the worktree. Gives nothing if there is no edit. Files that the
   * child `reported` are committed even if git ignores them.
   */
  leaveWorktree(childId: string, cwd: string, reported?: readonly Artifact[]): Promise<Artifact[]>;
  /** For a child whose edits are kept as a patch: makes its worktree afresh, with that applied. */
  restoreWorktree(childId: string, cwd: string, patch: string): Promise<string>;
  /** Its edits so far, as files and a patch. The last diff also takes in repositories that it made inside, and what git ignores. */
  diffWorktree(childId: string, reported: readonly Artifact[], isLast: boolean): Promise<Artifact[]>;
  discardWorktree(childId: string, cwd: string): Promise<void>;
  close(): Promise<void>;
}
