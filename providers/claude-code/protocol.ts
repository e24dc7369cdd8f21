// The part of Claude Code's stream-json output that we read. The Claude Agent SDK's types describe all of it.

import type { ClaudeUsage } from '../../src/models/anthropic-usage.js';

export interface Account {
  subscriptionType?: string;
  tokenSource?: string;
  apiKeySource?: string;
  apiProvider?: string;
}

export interface ModelUsage {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens: number;
  cacheCreationInputTokens: number;
  costUSD: number;
}

export type Block =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: { file_path?: string; notebook_path?: string } }
  | { type: 'tool_result'; tool_use_id: string; content?: string | { text?: string }[]; is_error?: boolean };

export interface Reply {
  id: string;
  model?: string;
  content: Block[];
  usage?: ClaudeUsage;
}

export type StreamEvent =
  | { type: 'message_start'; message: Reply }
  | { type: 'content_block_delta'; delta: { text?: string; thinking?: string; partial_json?: string } }
  | { type: 'message_delta'; delta: { stop_reason?: string }; usage?: ClaudeUsage };

export interface Result {
  type: 'result';
  subtype: string;
  is_error: boolean;
  result?: string;
  errors?: string[];
  structured_output?: unknown;
  terminal_reason?: string;
  stop_reason?: string | null;
  api_error_status?: number | null;
  model_usage_since_last_result?: Record<string, ModelUsage>;
}

export interface ControlRequest {
  type: 'control_request';
  request_id: string;
  request: { subtype: string; tool_name?: string; input?: object; message?: object; callback_id?: string };
}

/** What a PreToolUse hook is given. */
export interface ToolUse {
  hook_event_name?: string;
  /** Present if one of its own subagents made the call. */
  agent_id?: string;
  tool_name?: string;
  tool_input?: object;
}

export interface Initialized {
  claude_code_version?: string;
  account?: Account;
}

export type Output = { parent_tool_use_id?: string | null } & (
  | { type: 'system'; subtype: 'init'; session_id: string; model: string }
  | { type: 'system'; subtype: 'status'; status: string | null }
  | { type: 'system'; subtype: 'api_retry'; error_status: number | null; attempt: number; error?: string }
  | { type: 'rate_limit_event'; rate_limit_info?: { status: string; resetsAt?: number } }
  | { type: 'stream_event'; event: StreamEvent }
  | { type: 'assistant'; message: Reply }
  | { type: 'user'; message: { content: string | Block[] } }
  | { type: 'control_response'; response?: { response?: Initialized } }
  | ControlRequest
  | Result
);
