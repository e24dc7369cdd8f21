import type { Budget } from './budget.js';
import type { CheckPlan } from './check.js';
import type { Json, JsonSchema } from './message.js';
import type { Effort } from './model.js';
import type { Policy } from './policy.js';
import type { Price } from './price.js';
import type { LongWait } from './question.js';
import type { SubagentStopReason } from './result.js';
import type { ToolDefinition } from './tool.js';
import type { Usage } from './usage.js';

/** What a provider settles about a child before it exists. It is stored, so it holds no key. */
export interface ProviderPlan {
  /** The tools that the provider itself will offer, frozen for the child's life. */
  tools?: ToolDefinition[];
  /** With neither a price nor `reportsCost`, a cost cap is refused. */
  price?: Price;
  reportsCost?: boolean;
  /** For people and traces: the vendor's id for the model, and whose API it is asked through, such as `openai`. */
  model?: string;
  vendor?: string;
  /** The most tokens that its model reads and writes in one request, if that is known. */
  contextWindow?: number;
  /** The effort that was asked for, or else the provider's or the model's own. */
  effort?: Effort;
  /** Its model's steps go in batches, at the batch price. `price` is the usual one. */
  isBatched?: true;
  /** Its model runs in an external agent, which may give up on a call. So the child is also sent a notice of each result. */
  outside?: boolean;
  /** It is a workflow: it calls no model, and its children are its script's agents. */
  runsScript?: true;
  /** Anything else that later turns must find unchanged. */
  pinned?: Json;
}

/** The part of a descriptor that many children have in common. It is stored once. */
export interface Profile {
  /** The provider, then its fallbacks. Each `escalation` follows, with its own. */
  route: { provider: string; plan: ProviderPlan; escalation?: { model?: string } }[];
  escalate?: string[];
  model?: string;
  /** What the task, its agent, its parent or `--effort` asks for. */
  effort?: Effort;
  agent?: string;
  persona?: string;
  /** The text of the project's AGENTS.md, CLAUDE.md and rules. `false`: they are off, for its children too. */
  instructions?: string | false;
  policy: Policy;
  /** As it was written. The model is shown `shownOutputSchema`. */
  outputSchema?: JsonSchema;
  /** The tools that the runtime serves: those for delegation, `report`, `ask_user` and `structured_output`. */
  tools: ToolDefinition[];
}

/** A `client` is a parent that lives elsewhere, such as an MCP client. It has children and an inbox, but no turns. */
export type ChildMode = 'foreground' | 'background' | 'continuable' | 'client';

/** Of a child that reads the answers of others. Its prompt says what to make of them. */
export interface Reduce {
  /** Their ids, with the tasks that were refused in their places. By default, all the other tasks of its run. */
  of?: (string | { label: string; input?: Json; diagnostic: string })[];
  /** For each of its readers. */
  budget: Budget;
  /** The file that it writes their results to. */
  saveTo?: string;
  onlySaves?: boolean;
}

/** A child's first event. Its model never sees it. */
export interface Descriptor {
  id: string;
  run: string;
  /** The top-level task whose tree this child is in. */
  root: string;
  index: number | null;
  label: string;
  /** The stage of its parent's script that started it. */
  phase?: string;
  input?: Json;
  mode: ChildMode;
  parentSession: string | null;
  origin: 'program' | 'model';
  delegationDepth: number;
  /** How many events of the parent's log a fork inherits. */
  seedLength: number;
  cwd: string;
  isolation?: 'worktree';
  /** The commit that its worktree starts from, in place of what its parent sees. */
  base?: string;
  /** The ids of the tasks that must complete before it starts. */
  after?: string[];
  /** A file to attach could not be read, so the task fails at no cost. A retry reads them again. */
  unattached?: { paths: string[]; why: string };
  check?: CheckPlan;
  bestOf?: { count: number; judge?: string };
  reduce?: Reduce;
  /** A reduce gets its result, so its parent is not told of it. */
  isGathered?: true;
  /** It works on its parent's own task. No model started it, so none is told of it. */
  role?: 'candidate' | 'judge' | 'mender' | 'reader';
  /** Of a mender: the branch, the commit that the task was merged onto, and the files that conflicted. */
  mends?: { into: string; onto: string; conflicts: string[] };
  /** Of a named run's task that edits: the same in each run of that name, until its own prompt or settings change. */
  identity?: string;
  /** Of a workflow: the file that its script was read from. */
  scriptFile?: string;
  /** It was started on another machine, runs only there, and its `cwd` is relative to its parent's. */
  remote?: true;
  context?: Json;
  budget: Budget;
  profile: Profile;
}

/**
 * `awaiting`: it waits for a person or a batch, with or without a process. `suspended`: in mid-turn, with nobody running
 * it. `idle`: continuable, between turns.
 */
export type ChildState = 'queued' | 'running' | 'waiting' | 'awaiting' | 'suspended' | 'idle' | 'ended';

/** A child's row in the store. Times are milliseconds since the epoch. */
export interface ChildSummary {
  id: string;
  run: string;
  parentId: string | null;
  index: number | null;
  depth: number;
  label: string;
  /** Present for a workflow's agent that was started in one. */
  phase?: string;
  provider: string;
  /** The vendor's id for its model, if its provider knows that. */
  model?: string;
  where?: string;
  mode: ChildMode;
  state: ChildState;
  /** Present while it is `awaiting`. */
  waitsFor?: LongWait['for'];
  /** Of its last turn; null while a turn is open. */
  stopReason: SubagentStopReason | null;
  /** Its own, over all turns and attempts. */
  usage: Usage;
  createdAt: number;
  startedAt: number | null;
  endedAt: number | null;
}

/** The output schema with `type: "object"` and its properties at the root, as vendors and agents want it. */
export const shownOutputSchema = ({ tools }: Profile): JsonSchema | undefined =>
  tools.find(({ endsTurn }) => endsTurn)?.parameters;
