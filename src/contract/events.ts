import type { Login } from './backend.js';
import type { ModelFailure } from './model.js';
import type { Question } from './question.js';
import type { SubagentResult } from './result.js';
import type { Usage } from './usage.js';

export interface ChildRef {
  id: string;
  parentId: string | null;
  run: string;
  provider: string;
  label: string;
  depth: number;
  phase?: string;
  agent?: string;
  model?: string;
  vendor?: string;
}

export type Progress =
  | { type: 'step' }
  | { type: 'text'; text: string }
  /** The step is being retried, so its text so far is void. */
  | { type: 'restart' }
  /** A model call gave no reply. Another `step` follows if it is tried again. */
  | { type: 'step-failed'; kind: ModelFailure['kind'] }
  /** What was just spent, not a total. */
  | { type: 'usage'; usage: Usage }
  | { type: 'tool-call'; callId: string; name: string; arguments: string }
  | { type: 'tool-result'; callId: string; name: string; content: string; isError: boolean }
  | { type: 'state'; state: 'running' | 'waiting' };

/** All that `events()` gives of one child's turn. `end` comes last. */
export type TurnEvent<Structured = unknown> =
  Progress | { type: 'question'; question: Question } | { type: 'end'; result: SubagentResult<Structured> };

export interface RuntimeEvents {
  /** A turn has left the queue. */
  'subagent/start': ChildRef;
  'subagent/end': ChildRef & { result: SubagentResult };
  'subagent/progress': ChildRef & Progress;
  /** An external agent has said what it bills. */
  'subagent/login': ChildRef & { login: Login };
  /** A workflow's script has logged a line, or a task did not get something that it asked for. */
  'subagent/log': ChildRef & { text: string };
  /** A child has begun to wait for a person. A question that many ask comes once for each, under one id. */
  'subagent/question': ChildRef & { question: Question };
  'subagent/provider-added': { name: string };
  'subagent/provider-removed': { name: string };
}
