import type { Budget } from './budget.js';
import type { Effort } from './model.js';
import type { Sandbox, ToolFilter } from './policy.js';

/** A named set of defaults for a task. Its tool names are Offshoot's. */
export interface AgentDefinition {
  name: string;
  description: string;
  file: string;
  persona: string;
  toolFilter: ToolFilter;
  /** The widest sandbox that the agent may have. */
  sandbox?: Sandbox;
  provider?: string;
  model?: string;
  effort?: Effort;
  budget?: Budget;
  isolation?: 'worktree';
  delegate?: boolean;
  /** What the file says that has no effect here. */
  ignored: string[];
}
