import type { Budget, RunBudget } from './budget.js';
import type { ChildSummary } from './child.js';
import type { Client, ClientOptions } from './client.js';
import type { RuntimeEvents, TurnEvent } from './events.js';
import type { FixMerge, FixResult } from './fix.js';
import type { FixTask } from './fix-task.js';
import type { LoggedEvent } from './log.js';
import type { MergeOptions, MergeResult } from './merge.js';
import type { InputBlock, Json } from './message.js';
import type { Effort } from './model.js';
import type { Policy } from './policy.js';
import type { SubagentProvider } from './provider.js';
import type { Answer, Question, Told } from './question.js';
import type { BudgetInput, Prompt, ReduceOptions, Task } from './request.js';
import type { SubagentResult, SubagentStopReason } from './result.js';
import type { RunStatus, RunSummary } from './run-status.js';
import type { ToolDefinition, TypedSchema } from './tool.js';
import type { ScriptSource, WorkflowPlan, WorkflowResult } from './workflow.js';

export type Tasks<Structured = unknown> = Iterable<Task<Structured>> | AsyncIterable<Task<Structured>>;

export interface ChildHandle<Structured = unknown> {
  id: string;
  run: string;
  /** Never rejects. */
  result: Promise<SubagentResult<Structured>>;
  /** What the child has done so far, and then what it does, up to that result. Leaving the loop stops nothing. */
  events(): AsyncGenerator<TurnEvent<Structured>, void>;
}

export interface ReuseOptions {
  /** A task that an earlier run of this name completed, and that has not changed since, is not done again. */
  name?: string;
  /** Reuses nothing. */
  fresh?: boolean;
  /** Files in the working folder that no answer rests on, such as the list of tasks and the results. */
  ignore?: string[];
}

export interface FanOutOptions {
  /** One more task reads the answers of all the others, with this prompt. Its result is the last, and has `reduced`. */
  reduce?: ReduceOptions;
}

export interface SubmitOptions extends Omit<RunOptions, 'signal'>, FanOutOptions {
  /** Takes only the first tasks, as a trial. */
  limit?: number;
  /** Takes only this many, picked at random. A list of the same length gives the same places each time. */
  sample?: number;
  /** Each task gets a worktree, and whoever finishes the run then merges it. */
  merge?: Omit<MergeOptions, 'ids' | 'only' | 'except'>;
}

export interface RunOptions extends ReuseOptions {
  /** Laid over the config's `runBudget`. */
  budget?: RunBudget;
  /** Kills the run. */
  signal?: AbortSignal;
  /** Kept with the run, for the caller to find its configuration again. */
  launch?: Json;
}

export interface Starter {
  /** Resolves once the child is stored. With no provider, the task, the routes and the default decide. */
  start<S = unknown>(provider: string | undefined, task: Task<S>): Promise<ChildHandle<S>>;
  startContinuable<S = unknown>(
    provider: string | undefined,
    task: Task<S>,
  ): Promise<ChildHandle<S> & { childId: string }>;
  /** Reads tasks as slots free up, and gives results as they come. Leaving the loop kills the rest. */
  fanOut<S = unknown>(tasks: Tasks<S>, options?: FanOutOptions): AsyncGenerator<SubagentResult<S>, void>;
}

export interface Run extends Starter {
  id: string;
}

/** These are stored with the run, and so hold for each later `resume` too. */
export interface RunLimits {
  /** How many of its children work at once, in place of the runtime's limit. */
  concurrency?: number;
  /** Laid over the run's own. Null takes a cap away. */
  runBudget?: Pick<RunBudget, 'children'> & { tokens?: number | null; cost?: number | null };
}

export interface ResumeOptions<Structured = unknown> extends RunLimits {
  /** The zod schema that its tasks were submitted with. It types and parses each `structured`, and judges new answers. */
  outputSchema?: TypedSchema<Structured>;
  /** Top-level tasks that ended in one of these ways get a new attempt, which goes on from their logs. */
  retry?: SubagentStopReason[];
  /** They begin afresh instead, from a clean worktree too. */
  restart?: boolean;
  /** Laid over the budgets of the tasks that are retried. */
  budget?: BudgetInput;
}

/** Where a task would go, and under which limits. */
export interface TaskPlan {
  label: string;
  provider: string;
  fallback: string[];
  model: string | null;
  effort: Effort | null;
  policy: Policy;
  budget: Budget;
  /** The command, with its values written in. */
  check?: string;
  escalate?: string[];
  bestOf?: number;
}

export interface Range {
  low: number;
  high: number;
}

/** What some tasks are likely to use. It is no cap. */
export interface Forecast {
  /** Those that would run. */
  tasks: number;
  reused: number;
  /** How many finished tasks it goes by. With none, it goes by the size of the prompts. */
  samples: number;
  tokens: Range;
  /** In dollars. Null if some task's model has no known price. */
  cost: Range | null;
  /** Present if the tasks' calls go in batches: the dollars that this saves. */
  batchSaving?: Range;
}

/** What a task's model is first sent. */
export interface FirstRequest {
  system: string;
  /** If not, its provider adds a system prompt and tools of its own. */
  isWhole: boolean;
  tools: ToolDefinition[];
  prompt: InputBlock[];
}

export interface ForecastPlan extends TaskPlan {
  reused?: true;
  /** About how large its first request is. */
  tokens: number;
  /** Of its model, if that is known. */
  contextWindow?: number;
  firstRequest(): FirstRequest;
}

export interface ForecastOptions extends Omit<SubmitOptions, 'launch'> {
  /** Is told of each task before the next is read, but of those with `after` last. */
  onTask?(task: Task, plan: ForecastPlan, index: number): unknown;
}

export interface FixOptions extends Pick<SubmitOptions, 'name' | 'fresh' | 'limit' | 'sample' | 'launch'>, FixTask {
  merge?: FixMerge;
  /** Laid over the config's. */
  runBudget?: RunBudget;
}

export interface WorkflowOptions
  extends ReuseOptions,
    Pick<Task, 'label' | 'budget' | 'sandbox' | 'network' | 'toolFilter' | 'delegate' | 'cwd' | 'context' | 'signal'> {
  /** The script's `args`. */
  args?: Json;
  /** Laid over the config's. */
  runBudget?: RunBudget;
}

export interface Runtime extends Starter {
  /** Starts a script, as a child with its agents under it. Resolves once that is stored. */
  workflow(
    script: ScriptSource,
    options?: WorkflowOptions,
  ): Promise<Pick<ChildHandle, 'id' | 'run'> & { result: Promise<WorkflowResult> }>;
  /** Stores a workflow for `resume` to carry out, as `submit` stores tasks. */
  submitWorkflow(
    script: ScriptSource,
    options?: Omit<WorkflowOptions, 'signal'> & Pick<RunOptions, 'launch'>,
  ): Promise<{ run: string; tasks: number }>;
  /** Runs a script on made-up answers, and says which agents it asked for. It stores nothing. */
  planWorkflow(script: ScriptSource, options?: WorkflowOptions): Promise<WorkflowPlan>;
  /**
   * Runs a command, and gives each file's problems to a child. It merges the fixes and runs the command again, until that
   * passes or nothing more can be done. Resolves once the first tasks are stored. `result` rejects if the merge fails.
   */
  fix(command: string, options?: FixOptions): Promise<{ run: string; result: Promise<FixResult> }>;
  /** Runs the command, and stores the first pass for `resume` to carry out. */
  submitFix(command: string, options?: FixOptions): Promise<{ run: string; tasks: number }>;
  /** Runs the command, and says what the first pass is likely to use. It stores no run. */
  forecastFix(command: string, options?: FixOptions & Pick<ForecastOptions, 'onTask'>): Promise<Forecast>;
  createRun(options?: RunOptions): Run;
  /** Queues a continuable child's next turn, whichever process owns it. Resolves once the message is stored. */
  followup(id: string, message: Prompt): Promise<{ messageId: string; result: Promise<SubagentResult> }>;
  /**
   * Has a finished task's child carry on, with its history and its check, from where its work now is. Resolves once the
   * message is stored. For a task that was reused, the handle is that of the earlier task which did the work.
   */
  revise(id: string, message: Prompt): Promise<Omit<ChildHandle, 'events'>>;
  /** Stops the current turn, and resolves once that is stored. */
  interrupt(id: string): Promise<void>;
  /** Stops a child or a run and everything under it for good, and resolves once they have ended. A finished run stays as it is. */
  kill(id: string): Promise<void>;
  /** Starts a new attempt at one top-level task that failed, and resolves once that is stored. */
  retry(id: string, options?: Pick<ResumeOptions, 'budget' | 'restart'>): Promise<void>;

  /** What children wait for a person to answer or allow, oldest first: in one run, or in all. */
  questions(run?: string): Promise<Question[]>;
  /** Settles a question, whichever process has its run, and gives it. A run that is suspended goes on with `resume`. */
  answer(id: string, answer: Answer): Promise<Question>;
  /** Corrects a run that is under way, or one child, whichever process owns it. Resolves once that is stored. */
  tell(id: string, message: string): Promise<Told>;

  /** Checks a task, and throws what `start` would throw. */
  plan(task: Task): TaskPlan;
  /** Checks tasks as `submit` would, and says what they are likely to use. It stores nothing. */
  forecast(tasks: Tasks, options?: ForecastOptions): Promise<Forecast>;
  /**
   * Stores a run for `resume` to carry out: all of its tasks or, if one is refused, none. Each task is checked before
   * the next is read. `launch` is kept with the run, for the caller to find its configuration again.
   */
  submit(tasks: Tasks, options?: SubmitOptions): Promise<{ run: string; tasks: number }>;
  /**
   * Finishes a run (by default the latest), and gives one result per top-level task, earlier ones first. If another
   * process owns the run, it follows that one, and takes over should it die. It ends early on `pause` and `suspend`.
   * A run with a `merge` ends once that is done, and this throws if it could not be.
   */
  resume<S = unknown>(run?: string, options?: ResumeOptions<S>): AsyncGenerator<SubagentResult<S>, void>;
  /** Has the process that owns a run resume it, and says whether there is one. Nothing runs here. */
  resumeInOwner(run: string, options?: Omit<ResumeOptions, 'outputSchema'>): Promise<boolean>;
  /** Suspends one run, whichever process owns it, and resolves once its turns have stopped. `resume` carries it on. */
  pause(run: string): Promise<void>;
  /** Changes a run's limits at once, whichever process owns it. */
  set(run: string, limits: RunLimits): Promise<void>;
  /** The stored runs, newest first. `unfinished` keeps to those that are running or suspended. */
  runs(options?: { unfinished?: boolean; limit?: number }): Promise<RunSummary[]>;
  /** Where a run (by default the latest) stands. */
  status(run?: string): Promise<RunStatus>;
  /**
   * The latest result of each of a run's tasks, or only of those that `failed`. With `wait`, it goes on until the run
   * ends or is suspended. It starts nothing.
   */
  results(run?: string, options?: { wait?: boolean; failed?: boolean }): AsyncGenerator<SubagentResult, void>;
  /**
   * Merges the edits of a run's completed tasks into a branch, and says what became of each. It is safe to repeat, and
   * rejects if the branch or the check cannot be used. With no run, it takes the latest.
   */
  merge(run: string | undefined, options: MergeOptions): Promise<MergeResult[]>;
  /** What became of each task in the merge that a run was submitted with. It is empty until that merge is done. */
  mergeResults(run?: string): Promise<MergeResult[]>;
  /** Gives the delegation tools to an agent loop that runs elsewhere. */
  attach(options?: ClientOptions): Promise<Client>;

  history(id: string): Promise<LoggedEvent[]>;
  listChildren(id: string): Promise<ChildSummary[]>;
  listDescendants(id: string): Promise<ChildSummary[]>;
  /** Why work is held up just now, such as a rate limit: a sentence for each cause. */
  holdups(): string[];

  /** Returns the function that removes the provider. */
  registerProvider(provider: SubagentProvider): () => void;
  /** Returns the function that removes the listener. `parent` keeps to that child's direct children. */
  on<Name extends keyof RuntimeEvents>(
    name: Name,
    listener: (event: RuntimeEvents[Name]) => unknown,
    scope?: { parent?: string },
  ): () => void;

  /** Resolves once no child or merge is at work here, including those that other processes sent messages to. */
  idle(): Promise<void>;
  /** Closes the runtime, and leaves unfinished children for `resume`. With `pause`, no process that follows takes them over. */
  suspend(options?: { pause?: boolean }): Promise<void>;
  /** Aborts what is running, and leaves no handle open. */
  close(): Promise<void>;
}
