import type { Backend, BackendTrouble, Login } from './backend.js';
import type { ProviderBatches, Refusal } from './batch.js';
import type { FileWrite, ProtectedFolder } from './check.js';
import type { Descriptor, Profile, ProviderPlan } from './child.js';
import type { Conversation } from './conversation.js';
import type { RoomMade } from './log.js';
import type { InputBlock, Json, JsonSchema, SharedHead, ToolCall, ToolOutput, ToolResult } from './message.js';
import type { Arrival, Effort, ModelFailure, Produced, Reply } from './model.js';
import type { NetworkUse } from './network.js';
import type { Policy } from './policy.js';
import type { Price } from './price.js';
import type { ToSubmitter, ToWorker } from './remote.js';
import type { Artifact, StopCause } from './result.js';
import type { TokenCounts, Uncounted } from './usage.js';
import type { WorkflowAgents } from './workflow.js';

/** A request that needs a capability which its provider lacks is refused. */
export interface Capabilities {
  outputSchema?: boolean;
  /** Its children start no subagents of their own that we cannot see. */
  depthLimit?: boolean;
  toolFilter?: boolean;
  persona?: boolean;
  /** It confines its children to the policy's sandbox. */
  sandbox?: boolean;
  /** It lets its children reach the hosts of the policy's `network`, and no others. */
  network?: boolean;
  /** It offers its model the tools of `descriptor.profile.tools`, through `turn.call`. */
  delegate?: boolean;
  /** So it offers `ask_user` too, and runs where a person can be asked. */
  ask?: boolean;
  /** It runs no call of a step before `turn.consult` has let it. */
  approve?: boolean;
}

export const ALL_CAPABILITIES: Required<Capabilities> = {
  outputSchema: true,
  depthLimit: true,
  toolFilter: true,
  persona: true,
  sandbox: true,
  network: true,
  delegate: true,
  ask: true,
  approve: true,
};

export interface SubagentProvider {
  readonly name: string;
  readonly capabilities: Capabilities;
  readonly inheritsParentContext: boolean;
  /** For a model that chooses between providers. */
  readonly description?: string;
  /** How many of its children may work at once. */
  readonly concurrency?: number;
  /** Its children keep a process while they wait. */
  readonly resident?: boolean;
  /** Its turns run on other machines, with their worktrees and their children. It hands them over with `turn.assign`. */
  readonly remote?: boolean;
  /** The names, besides Offshoot's own, that a `toolFilter` may use. */
  readonly toolNames?: readonly string[];

  /** False while it lacks its program or a model. Models are then not offered it. */
  isReady?(): boolean;
  /** What this process lacks to run a child with this plan, such as a key, in a sentence. Stored work is then left alone. */
  lacks?(plan: ProviderPlan): string | undefined;
  /** Settles what a child will run with, or throws a `SubagentError`. Equal drafts may share one call. */
  plan?(draft: Draft): ProviderPlan;
  /** What a child with this plan calls. By default, all of a provider's children share one backend. */
  backendOf?(plan: ProviderPlan): Backend;
  /**
   * All that shapes the answers of a child with this plan, in place of `plan.pinned`. A named run reuses an answer only
   * while this stays the same. Without it, a task's label and input count too.
   */
  settingsOf?(plan: ProviderPlan): unknown;
  /** For a dry run: the whole system prompt of a child with this profile and `Turn.briefing`. */
  systemPromptOf?(profile: Profile, briefing: string): string;
  /** For a plan that `isBatched`. */
  batchesOf?(plan: ProviderPlan): ProviderBatches;
  /** A child is about to be stored, so whatever takes long to start may start now. */
  warmUp?(): void;
  /** Runs until the model has given its final answer. Once `turn.signal` aborts, it has 800 ms to settle. */
  start(turn: Turn): Promise<TurnOutcome | undefined>;
  /**
   * Define it if `start` can be called again for the same child, in any process. It may throw to refuse a continuable
   * child, or a later message that has an image or a PDF.
   */
  prepareContinuable?(draft: Draft): void;
}

export interface Draft {
  model?: string;
  /** If it is absent, the provider and its model decide. */
  effort?: Effort;
  persona?: string;
  outputSchema?: JsonSchema;
  policy: Policy;
  /** Its prompt holds an image. */
  hasImages?: boolean;
  /** Its prompt holds a PDF. */
  hasDocuments?: boolean;
  /** What the parent runs with, whichever provider it is on. */
  parent?: ProviderPlan;
}

export const mediaIn = (input: readonly InputBlock[]): Pick<Draft, 'hasImages' | 'hasDocuments'> => ({
  hasImages: input.some(({ type }) => type === 'image'),
  hasDocuments: input.some(({ type }) => type === 'document'),
});

/** Returning nothing is `completed`, with the text that was reported. Throwing is `error`. */
export type TurnOutcome =
  | { stopReason?: 'completed'; output?: string; structured?: unknown }
  /**
   * `unavailable`: the backend is missing, unauthorised or out of quota, so a fallback may take the task.
   * `trouble`: if other children have it too, this one waits for the backend, and `start` is called again as `resumed`.
   */
  | (StopCause & { unavailable?: boolean; trouble?: BackendTrouble });

/** What `turn.reserve` rejects with. */
export class BackendRefusal extends Error {
  readonly outcome: TurnOutcome;

  constructor(refusal: StopCause) {
    super(refusal.diagnostic);
    this.outcome = { ...refusal, unavailable: true };
  }
}

export type ProviderEvent =
  /** A model call begins. */
  | { type: 'step' }
  /** More of this step's text. */
  | { type: 'text'; text: string }
  /** The backend is retrying this step, so its text so far is void. */
  | { type: 'restart' }
  /** Adds to what was used. A step that ends with none is estimated. */
  | ({ type: 'usage' } & TokenCounts)
  /** The model has written this much more that is not text: reasoning, or the arguments of a call. */
  | { type: 'writing'; tokens: number }
  /** The price from here on, in place of the plan's, where the model is known only once it runs. */
  | { type: 'price'; price: Price }
  /** What the work is billed to from here on. */
  | { type: 'login'; login: Login }
  | ToolCall
  | { type: 'tool-result'; result: ToolResult }
  | { type: 'print'; text: string }
  | { type: 'artifact'; artifact: Artifact }
  /** Where files are protected: a file tool, and not a command or a person, made this change. */
  | ({ type: 'wrote' } & FileWrite)
  | { type: 'network'; use: NetworkUse }
  | { type: 'checkpoint'; data: Json }
  /** Tells the model something more in this turn, as a user's message. */
  | { type: 'reminder'; text: string }
  /** How much of the task its siblings begin with too. */
  | { type: 'shared'; head: SharedHead }
  | RoomMade;

/** A provider's whole view of a child. Once `start` has settled or been given up on, it has no effect. */
export interface Turn {
  readonly descriptor: Descriptor;
  readonly plan: ProviderPlan;
  /** The folder to work in: the child's worktree, if it has one. */
  readonly cwd: string;
  /** What the model is to answer now. */
  readonly input: InputBlock[];
  /** The text of `input`. */
  readonly prompt: string;
  /** For the system prompt: the date, the child's folder, and its check if its siblings have the same. */
  readonly briefing: string;
  /** An earlier `start` for this same input was cut off by a suspension, a crash or an outage. */
  readonly resumed: boolean;
  /** The last checkpoint that was reported. */
  readonly checkpoint: Json | undefined;
  /** For every process that works for the child, so that an Offshoot among them inherits its depth and policy. */
  readonly env: Record<string, string>;
  /** Where its own check, or that of a child above it, protects files. */
  readonly protectedFolders: ProtectedFolder[];
  readonly signal: AbortSignal;

  report(event: ProviderEvent): void;
  /** Resolves once all that was reported is stored. */
  stored(): Promise<void>;
  /** Everything so far, `input` and a fork's inheritance included. */
  conversation(): Promise<Conversation>;
  /** Runs one of `descriptor.profile.tools`. It never rejects, and the provider reports the call and its result. */
  call(call: ToolCall): Promise<ToolOutput>;
  /**
   * As `call`, for a provider whose plan is `outside`. It gives up the slot while it waits, resolves once the call's
   * effects are stored, and adds the reports and notices that fit. `lost` aborts if the agent gives up on the call.
   */
  serve(name: string, args: unknown, options: { maxResultBytes: number; lost?: AbortSignal }): Promise<ToolOutput>;
  /**
   * For a provider that can `approve`, before it runs any call of a step. It gives the results of the calls that must not
   * be run: those of `ask_user`, and those that a person refused. It gives nothing if someone has yet to answer. The turn
   * is then suspended, and `start` is called again once they have. `wanted` are the calls whose own tool wants approval.
   */
  consult(calls: ToolCall[], wanted: string[]): ToolResult[] | undefined;
  /**
   * For an agent that takes a message in mid-turn. When a person has corrected the child, `send` passes on what `text`
   * gives at that moment. If it rejects, or never settles, the agent is told once it has answered.
   */
  onCorrection(send: (text: () => string) => Promise<unknown>): void;
  /** Gives up the child's slot until `work` is done, unless it is done at once. For calls of tools that are marked `waits`. */
  wait<T>(work: Promise<T>): Promise<T>;
  /**
   * For a provider that makes its own model calls, in place of `step` and `usage` events. It waits for the backend
   * and for room in the budget, and gives nothing if the turn was stopped instead. It rejects if the backend has been
   * given up on; let that error out of `start`.
   */
  reserve(request: StepRequest): Promise<Step | undefined>;
  /** In place of `reserve`, for a plan that `isBatched`. Caps are held when the batch is put together. */
  batchStep(request: StepRequest): BatchedStep | undefined;
  /** For a provider whose plan `runsScript`: starts the script's agents as this child's children. */
  openAgents(): Promise<WorkflowAgents>;
  /** For a `remote` provider: hands the turn and its subtree to the worker that `send` reaches, which is called `where`. */
  assign(where: string, send: (message: ToWorker) => void): RemoteTurn;
}

/** A turn that a worker is running. If it closes with no outcome, the turn can be given to another worker. */
export interface RemoteTurn {
  readonly outcome: Promise<TurnOutcome | undefined>;
  receive(message: ToSubmitter): void;
  /** From here on, the worker's messages are ignored. */
  close(): void;
}

export interface StepRequest {
  inputTokens: number;
  /** The part of `inputTokens` that is only an estimate. More is reserved for it. */
  uncounted?: Uncounted;
  /** Nothing says that the model hides output, and the provider keeps to a step's `growsFrom`. */
  showsOutput?: boolean;
  outputLimit: number;
  /** Where a cap cannot bear `outputLimit` for every child at once, the step takes its share, but at least this. */
  likelyOutput?: number;
  maxRetries: number;
}

export interface BatchedStep extends Pick<Step, 'input' | 'fail'> {
  /**
   * Stores the request for the next batch, and suspends the turn. When `start` is called again, the reply is in the log.
   * If the vendor refused the request instead, then this gives that refusal when it is given the same body.
   */
  send(body: string): Refusal | undefined;
}

export interface Step {
  /** The limit to put on the reply, if a token or cost cap makes it lower than was asked for. */
  readonly outputLimit: number | undefined;
  /** That limit is only the step's share of a cap. If it cuts the reply, a step with no `likelyOutput` gets more. */
  readonly isShare: boolean;
  /** Reports and notices that join this step, as one more user message. */
  readonly input: InputBlock[] | undefined;
  /** A token or cost cap covers it. */
  readonly isCapped: boolean;
  /** Someone is reading its text as it comes. */
  readonly isWatched: boolean;
  /** Present if only this much output is reserved so far. The reply must be hung up on if it passes what `grow` gives. */
  readonly growsFrom: number | undefined;
  /** Reserves for up to this much output, and gives how much is reserved then. */
  grow(outputTokens: number): number;
  /** Tells what the backend had produced, before a step fails or its turn is stopped. */
  cutOff(produced: Produced): void;
  finish(reply: Reply, arrival?: Arrival): void;
  /** In place of `finish`, for a reply that is not part of the conversation, such as a summary. */
  spent(usage: TokenCounts): void;
  /** Gives the turn's outcome, or nothing if the step should be reserved and tried again. */
  fail(failure: ModelFailure): TurnOutcome | undefined;
}
