// The globals of a workflow script. In a script: /// <reference types="offshoot/workflow" />
import type { MergeOptions, MergeResult } from '../../../contract/merge.js';
import type { Task } from '../../../contract/request.js';
import type { SubagentResult } from '../../../contract/result.js';

// biome-ignore lint/suspicious/noExplicitAny: scripts are plain JavaScript, and cannot cast what a schema or a caller gives
type Untyped = any;

type NotForScripts = 'prompt' | 'parent' | 'history' | 'inherit' | 'continuable' | 'signal' | 'context' | 'after';

export interface AgentOptions extends Omit<Task, NotForScripts> {
  /** In place of the current `phase()`. */
  phase?: string;
  /** A JSON Schema with an object at its root. The agent then gives such an object. */
  schema?: object;
  /** An agent definition, or `general-purpose`, `Explore`, `Plan` or `claude`. */
  agentType?: string;
  disallowedTools?: string[];
}

export type AgentResult = SubagentResult<Untyped> & { branch: string | null };

type Stage<Item> = (previous: Untyped, item: Item, index: number) => unknown;

declare global {
  const agent: {
    /** Null if the agent failed. It throws if the call is refused, or no answer fits the schema. */
    (prompt: string, options: AgentOptions & { schema: object }): Promise<Untyped>;
    (prompt: string, options?: AgentOptions): Promise<string | null>;
    /** The whole result, however the agent ended. */
    result(prompt: string, options?: AgentOptions): Promise<AgentResult>;
  };
  /** Waits for all, and keeps their order. One that throws gives null. */
  function parallel<T>(thunks: readonly (() => T)[]): Promise<(Awaited<T> | null)[]>;
  /** Takes each item through the stages, without waiting for the others. A throw or a null ends an item as null. */
  function pipeline<Item>(items: readonly Item[], ...stages: Stage<Item>[]): Promise<Untyped[]>;
  function phase(title: string): void;
  function log(...values: unknown[]): void;
  function workflow(script: string | { scriptPath: string }, args?: unknown): Promise<Untyped>;
  /** Merges these agents' branches, or else all that have been left so far. */
  function merge(agents: readonly (AgentResult | string | null)[], options: MergeOptions): Promise<MergeResult[]>;
  function merge(options: MergeOptions): Promise<MergeResult[]>;
  const args: Untyped;
  const budget: { total: number | null; spent(): number; remaining(): number };
}
