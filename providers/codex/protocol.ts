// The part of the app-server protocol that we read. `codex app-server generate-ts` prints all of it.

/** Paths, or a root such as `:workspace_roots` with paths under it. */
export type FileSystem = Record<string, string | Record<string, string> | number | null>;

/** The user's settings, as `config/read` gives them. */
export interface UserConfig {
  mcp_servers?: object | null;
  developer_instructions?: string | null;
  model_provider?: string | null;
  openai_base_url?: string | null;
  default_permissions?: string | null;
  permissions?: Record<string, { extends?: string | null; filesystem?: FileSystem | null }> | null;
  shell_environment_policy?: { exclude?: string[] | null } | null;
}

export interface AccountState {
  account?: { type: string; planType?: string } | null;
  requiresOpenaiAuth?: boolean;
}

export interface Tokens {
  inputTokens: number;
  cachedInputTokens: number;
  cacheWriteInputTokens?: number;
  outputTokens: number;
}

export interface TurnError {
  message: string;
  additionalDetails?: string | null;
  codexErrorInfo?: string | Record<string, { httpStatusCode?: number | null }> | null;
}

export interface CodexTurn {
  id: string;
  status: 'completed' | 'interrupted' | 'failed' | 'inProgress';
  error?: TurnError | null;
}

export type Item = { id: string; status?: string } & (
  | { type: 'agentMessage'; text: string; phase?: 'commentary' | 'partial_answer' | 'final_answer' | null }
  | { type: 'reasoning' }
  | { type: 'commandExecution'; command: string; aggregatedOutput: string | null }
  | { type: 'fileChange'; changes: { path: string; kind: { move_path?: string | null } }[] }
  | { type: 'mcpToolCall' | 'collabAgentToolCall'; tool: string; arguments?: unknown }
  | { type: 'dynamicToolCall'; tool: string; arguments?: unknown; contentItems?: { text?: string }[] | null }
  | { type: 'imageView'; path: string }
);

export interface LimitWindow {
  usedPercent: number;
  resetsAt?: number | null;
}

type Notice<Method, Params> = { method: Method; params: Params & { threadId?: string; turnId?: string } };

export type Notification =
  | Notice<'turn/started' | 'turn/completed', { turn: CodexTurn }>
  | Notice<'item/started' | 'item/completed', { item: Item }>
  | Notice<'item/agentMessage/delta', { itemId: string; delta: string }>
  | Notice<'item/reasoning/textDelta' | 'item/reasoning/summaryTextDelta', { delta: string }>
  | Notice<'rawResponseItem/completed', { item: { type: string; output?: string | { text?: string }[] } }>
  | Notice<'rawResponse/completed', { usage: Tokens | null }>
  | Notice<'thread/tokenUsage/updated', { tokenUsage: { last: Tokens; total: Tokens } }>
  | Notice<
      'account/rateLimits/updated',
      { rateLimits: { primary?: LimitWindow | null; secondary?: LimitWindow | null } }
    >
  | Notice<'error', { error: TurnError; willRetry: boolean }>;

/** Nobody is there to approve anything. */
export const DENIALS = {
  'item/commandExecution/requestApproval': { decision: 'decline' },
  'item/fileChange/requestApproval': { decision: 'decline' },
  'item/permissions/requestApproval': { permissions: {}, scope: 'turn' },
  'item/tool/requestUserInput': { answers: {} },
  'mcpServer/elicitation/request': { action: 'decline' },
};
