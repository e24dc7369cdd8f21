// What the supervisor, a pool host and its threads say to each other. A job is one stretch of one child on one thread.
// Its number is never used again, so a thread that was given up on can change nothing.
import type { ModelConfig } from '../src/config/schema.js';
import type { ConversationData } from '../src/contract/conversation.js';
import type { Json, ToolCall, ToolOutput, ToolResult } from '../src/contract/message.js';
import type { ModelFailure, Reply } from '../src/contract/model.js';
import type { FileRules, Sandbox } from '../src/contract/policy.js';
import type { ProviderEvent, Step, StepRequest } from '../src/contract/provider.js';
import type { ToolDefinition } from '../src/contract/tool.js';
import type { TokenCounts } from '../src/contract/usage.js';

export interface HostSetup {
  rules: FileRules;
  /** Replaced in whatever tools return, before a model sees it. */
  secrets: string[];
  /** The whole environment of a thread. */
  env: Record<string, string>;
  reuseThreads: boolean;
}

/** What many children have in common. A host is sent each recipe once. */
export interface Recipe {
  id: number;
  model: ModelConfig;
  apiKey: string | undefined;
  system: string;
  tools: ToolDefinition[];
  toolbox: Toolbox;
}

/** A child's tools, by where they run. */
export interface Toolbox {
  sandbox: Sandbox;
  modules: string[];
  files: string[];
  user: string[];
  /** In the supervisor. */
  remote: string[];
  endsTurn: string[];
}

export interface Assignment {
  childId: string;
  cwd: string;
  context: Json | undefined;
  env: Record<string, string>;
  memoryMb: number;
}

export type JobEnd =
  | { type: 'answered' | 'paused' | 'stopped' }
  | { type: 'described'; tools: ToolDefinition[] }
  | { type: 'crashed' | 'repeating'; cause: string }
  /** Its thread is gone through no proven fault of its own. A suspect was inside a tool at the time. */
  | { type: 'lost'; cause: string; suspect: boolean };

export type JobOrder =
  | { type: 'run'; recipe: number; assignment: Assignment; conversation: ConversationData }
  | { type: 'describe'; modules: string[]; memoryMb: number };

export type StepSize = Pick<StepRequest, 'inputTokens' | 'outputLimit' | 'likelyOutput'>;
export type Grant = Pick<Step, 'outputLimit' | 'isShare' | 'input'>;

export type ToJob =
  | ({ type: 'grant' } & Grant)
  | { type: 'stored' }
  /** No output: the call waits for other children, so the thread is not to wait for it. */
  | { type: 'answer'; callId: string; output: ToolOutput | undefined }
  | { type: 'stop' };

export type FromJob =
  | ({ type: 'reserve' } & StepSize)
  | { type: 'reply'; reply: Reply; awaitsStore: boolean }
  | { type: 'spent'; usage: TokenCounts }
  | { type: 'failure'; failure: ModelFailure }
  | { type: 'call'; call: ToolCall }
  | { type: 'event'; event: ProviderEvent };

export type ToHost =
  | { type: 'setup'; setup: HostSetup }
  | { type: 'recipe'; recipe: Recipe; forgetOthers: boolean }
  | ((JobOrder | ToJob) & { job: number });

export type FromHost =
  /** `stuck`: a thread would not end. `clogged`: file calls hang, for every thread. */
  { type: 'stuck' } | { type: 'clogged' } | ((FromJob | { type: 'ended'; end: JobEnd }) & { job: number });

export type ThreadTask =
  | { type: 'run'; assignment: Assignment; toolbox: Toolbox; pending: ToolCall[] }
  | { type: 'describe'; modules: string[] };

export type ToAgent = { type: 'calls'; calls: ToolCall[] } | Extract<ToJob, { type: 'answer' | 'stop' }>;
export type ToThread = ThreadTask | ToAgent;

export type FromThread =
  | { type: 'ready'; threadId: number; procFolder: string | undefined }
  /** `clean`: should this step be the last, the thread can be given its next job with no more said. */
  | { type: 'step'; clean: boolean }
  | { type: 'result'; result: ToolResult }
  | { type: 'call'; call: ToolCall }
  | { type: 'event'; event: ProviderEvent }
  /** Its heap and Buffers. It is also the sign that the thread's event loop still turns. */
  | { type: 'memory'; bytes: number }
  | { type: 'done'; end: JobEnd; clean: boolean };

export const MB = 2 ** 20;

export const overMemory = (memoryMb: number): string =>
  `It passed its memory limit of ${memoryMb} MB; raise budget.memoryMb, or make its tools hold less.`;
