// What the supervisor and a pool host say to each other. The supervisor gives a host assignments, and never uses an
// assignment's number again, so a host that it has given up on can change nothing.
import type { ModelConfig } from '../config/schema.js';
import type { Refusal } from '../contract/batch.js';
import type { ProtectedFolder } from '../contract/check.js';
import type { ConversationData } from '../contract/conversation.js';
import type { Json, Message, ToolCall, ToolOutput, ToolResult } from '../contract/message.js';
import type { Arrival, ModelFailure, Produced, Reply } from '../contract/model.js';
import type { FileRules, Sandbox } from '../contract/policy.js';
import type { ProviderEvent, Step, StepRequest } from '../contract/provider.js';
import type { ToolDefinition } from '../contract/tool.js';
import type { TokenCounts } from '../contract/usage.js';

export interface HostSetup {
  rules: FileRules;
  /** Replaced in whatever tools return, before a model sees it. */
  secrets: string[];
  /** The whole environment of a thread. */
  env: Record<string, string>;
  reuseThreads: boolean;
}

/** The model, prompt and tools that many children have in common. A host is sent each of these once. */
export interface LoopConfig {
  id: number;
  model: ModelConfig;
  apiKey: string | undefined;
  isBatched: boolean;
  system: string;
  tools: ToolDefinition[];
  toolNames: ToolNames;
  /** The tools whose calls may need a person. A step that has one runs nothing until it has been consulted on. */
  consulted: string[];
  /** The user's tools modules. */
  modules: string[];
}

export const mayNotRunTwice = ({ name }: ToolCall, { tools }: Pick<LoopConfig, 'tools'>): boolean =>
  tools.some((tool) => tool.name === name && !tool.readOnly);

export const mayNeedPerson = (calls: ToolCall[], { consulted }: LoopConfig): boolean =>
  calls.some(({ name }) => consulted.includes(name));

/** The names of a child's tools, by how they are run. */
export interface ToolNames {
  files: string[];
  user: string[];
  supervisor: string[];
  endsTurn: string[];
  reads: string[];
  delegation: string[];
}

/** What a thread needs in order to run one child's tools. */
export interface ToolScope {
  childId: string;
  cwd: string;
  sandbox: Sandbox;
  modules: string[];
  context: Json | undefined;
  env: Record<string, string>;
  protectedFolders?: ProtectedFolder[];
}

export type Assignment = {
  memoryMb: number;
} /** With `inherited`, the conversation's messages come after those that were sent under that number. */ & (
  | { type: 'turn'; config: number; scope: ToolScope; conversation: ConversationData; inherited?: number }
  | { type: 'describe'; modules: string[] }
  | { type: 'single-call'; call: ToolCall; scope: ToolScope }
);

export type AssignmentEnd =
  | { type: 'answered' }
  /** `notBegun`: the open calls, if no thread was running any. */
  | { type: 'stopped'; notBegun?: ToolCall[] }
  | { type: 'described'; tools: ToolDefinition[] }
  | { type: 'called'; output: ToolOutput }
  /** The values are the turn's stop reason. */
  | { type: 'crashed' | 'error'; cause: string }
  /** Its host is gone through no proven fault of its own. A suspect was inside a tool at the time. `alike` counts those lost in the same position. */
  | { type: 'lost'; cause: string; suspect: boolean; alike: number };

export type StepSize = Pick<StepRequest, 'inputTokens' | 'uncounted' | 'showsOutput' | 'outputLimit' | 'likelyOutput'>;
export type Grant = Pick<Step, 'outputLimit' | 'isShare' | 'isCapped' | 'isWatched' | 'growsFrom' | 'input'> & {
  /** Others wait for this reply to begin, so the host sends `began`. */
  tellsBeginning?: true;
};

/** What a turn asks the supervisor, one at a time, and the answer that it then waits for. */
export interface Questions {
  reserve: { asks: StepSize; answer: Grant };
  /** In place of `reserve`, where steps go in batches. */
  'batch-step': { asks: StepSize; answer: Pick<Step, 'input'> };
  /** Answered only if the vendor has refused this body. Otherwise the assignment is stopped. */
  'batch-body': { asks: { body: string }; answer: Refusal };
  /** Answered with how much output is reserved now. */
  grow: { asks: { outputTokens: number }; answer: number };
  /** Answered once the last reply is stored. */
  stored: { asks: object; answer: null };
  /** Answered with the results of the calls that must not run, once a person has said all that is needed. */
  consult: { asks: { calls: ToolCall[]; wanted: string[] }; answer: ToolResult[] };
  /** Runs the calls, unless they have been started already. Their results are in the log by the time of the answer. */
  results: { asks: { calls: ToolCall[] }; answer: ToolResult[] };
}

export type Question = { [Type in keyof Questions]: { type: Type } & Questions[Type]['asks'] }[keyof Questions];
export type Answer = Questions[keyof Questions]['answer'];

export type FromAssignment =
  | Question
  | { type: 'reply'; reply: Reply; arrival?: Arrival }
  | { type: 'began' }
  | { type: 'cut-off'; produced: Produced }
  | { type: 'spent'; usage: TokenCounts }
  | { type: 'failure'; failure: ModelFailure }
  | { type: 'start'; calls: ToolCall[] }
  | { type: 'event'; event: ProviderEvent };

export type ToAssignment = { type: 'answer'; answer: Answer } | { type: 'stop' };

export type ToHost =
  | { type: 'setup'; setup: HostSetup }
  | { type: 'config'; config: LoopConfig; forgetOthers: boolean }
  | { type: 'inherited'; id: number; messages: Message[]; forget: number | undefined }
  | ((Assignment | ToAssignment) & { id: number });

export type FromHost =
  | { type: 'thread-stuck' }
  /** Why it starts no more threads for the children that wait for one, or nothing once none waits for that cause. */
  | { type: 'threads-limited'; by: 'memory' | 'file descriptors' | undefined }
  /** File calls hang, for every thread. */
  | { type: 'file-calls-blocked' }
  | ((FromAssignment | { type: 'ended'; end: AssignmentEnd }) & { id: number });

export const MB = 2 ** 20;

export const overMemory = (memoryMb: number): string =>
  `It passed its memory limit of ${memoryMb} MB; raise budget.memoryMb, or make its tools hold less.`;
