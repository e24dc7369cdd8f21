// This loads little by itself, since each thread imports it if a tools module uses `defineTool`.

export { type LoadConfigOptions, loadConfig } from './config/load-config.js';
export { type LoadTasksOptions, loadTasks } from './config/load-tasks.js';
export type { ProgramConfig as Config } from './config/schema.js';
export type { Backend, BackendTrouble, Login, Outage } from './contract/backend.js';
export type { Budget, RunBudget } from './contract/budget.js';
export type { CheckResult } from './contract/check.js';
export type { ChildState, ChildSummary, Descriptor, ProviderPlan } from './contract/child.js';
export type { CallOptions, Client, ClientOptions, ToolReply } from './contract/client.js';
export { StoreError, SubagentDepthError, SubagentError, type SubagentErrorCode } from './contract/errors.js';
export type { ChildRef, Progress, RuntimeEvents, TurnEvent } from './contract/events.js';
export type { FixEnding, FixResult, FixStatus } from './contract/fix.js';
export type { ChildEvent, LoggedEvent } from './contract/log.js';
export type { MergeOptions, MergeResult, PullRequest } from './contract/merge.js';
export type {
  InputBlock,
  Json,
  JsonSchema,
  MediaBlock,
  Message,
  ToolCall,
  ToolOutput,
  ToolResult,
} from './contract/message.js';
export type { Policy, Sandbox, ToolFilter } from './contract/policy.js';
export type { Price } from './contract/price.js';
export type { Capabilities, Draft, ProviderEvent, SubagentProvider, Turn, TurnOutcome } from './contract/provider.js';
export { PullRequestError } from './contract/pull-request-error.js';
export type { Answer, Question, Told } from './contract/question.js';
export type { ReduceOptions, Task } from './contract/request.js';
export type { Artifact, Attempt, SubagentResult, SubagentStopReason } from './contract/result.js';
export type { PhaseStatus, RunStatus, RunSummary } from './contract/run-status.js';
export type {
  ChildHandle,
  FanOutOptions,
  FirstRequest,
  FixOptions,
  Forecast,
  ForecastPlan,
  ResumeOptions,
  Run,
  RunLimits,
  RunOptions,
  Runtime,
  SubmitOptions,
  TaskPlan,
  WorkflowOptions,
} from './contract/runtime.js';
export { defineTool, type Tool, type ToolContext, type ToolDefinition } from './contract/tool.js';
export type { Usage } from './contract/usage.js';
export type { ScriptSource, WorkflowPlan, WorkflowResult } from './contract/workflow.js';
export { createRuntime } from './create-runtime.js';
export { aiSdkTools, openAiAgentsTools } from './frontends/agent-sdks.js';
