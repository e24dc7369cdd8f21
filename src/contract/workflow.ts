import type { Json } from './message.js';
import type { StopCause, SubagentResult } from './result.js';

/** The provider of a task whose prompt is a script, and whose `input` is that script's `args`. */
export const WORKFLOW = 'workflow';

/** A script's text, the `meta.name` of a saved one, or its file. */
export type ScriptSource = string | { name: string } | { scriptPath: string };

export interface ScriptText {
  text: string;
  /** Where it was read from. */
  file?: string;
}

/** What a workflow's result has besides any child's. */
export type WorkflowReport = Required<Pick<SubagentResult, 'value' | 'agents' | 'notes'>>;

export type WorkflowResult = SubagentResult & WorkflowReport;

/** What a script did on made-up answers. */
export interface WorkflowPlan extends Pick<WorkflowReport, 'value' | 'notes'> {
  name: string;
  agents: number;
  /** In the order that they began. A backend is a provider, with its model if that is known. */
  phases: { title: string | null; agents: number; backends: string[] }[];
  /** Why it did not get to its end, or would lose agents. */
  diagnostic: string | null;
}

export interface AgentCall {
  type: 'agent';
  prompt: string;
  options: Record<string, unknown>;
  phase?: string;
  /** From `agent.result`. */
  whole?: boolean;
}

export interface MergeCall {
  type: 'merge';
  /** Ids or branches. */
  agents?: string[];
  options: Record<string, unknown>;
}

/** With an `error`, the script's call throws. */
export interface CallOutcome {
  value?: unknown;
  error?: string;
  /** A script gets outcomes in this order. It is the same in a replay, so the script makes the same calls again. */
  at: number;
  /** What it adds to `budget.spent()`. */
  tokens?: number;
}

export type Settle = (outcome: CallOutcome) => void;

/** All that a script can ask for. What a method throws, the script's call throws. */
export interface ScriptHost {
  readonly maxAgents: number;
  /** The script's `budget.total`. */
  readonly tokenCap: number | null;
  /** By the time that it resolves, it has called `settle` if the outcome was known already. */
  agent(call: AgentCall, settle: Settle): Promise<void>;
  merge(call: MergeCall, settle: Settle): void;
  /** Another script. */
  read(source: Exclude<ScriptSource, string>): ScriptText;
  after(ms: number, settle: Settle): void;
  log(text: string): void;
  /** Adds to the result's `notes`. */
  note(text: string): void;
}

export type ScriptEnd = { value: Json } | StopCause;

/** The host of a workflow's turn. */
export interface WorkflowAgents extends ScriptHost {
  /** Stops the agents that nobody waits for, stores the report, and says why the workflow did not complete, if so. */
  finish(end: ScriptEnd | undefined): Promise<StopCause | undefined>;
}

/** As `Date.now()`, but fine enough that no two events of one process share a time. */
export const exactTime = (): number => performance.timeOrigin + performance.now();
