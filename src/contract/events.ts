import type { SubagentResult } from './result.js';
import type { Usage } from './usage.js';

export interface ChildRef {
  id: string;
  parentId: string | null;
  run: string;
  provider: string;
  label: string;
  depth: number;
}

export type Progress =
  | { type: 'step' }
  | { type: 'text'; text: string }
  /** The step is being retried, so its text so far is void. */
  | { type: 'restart' }
  /** What was just spent, not a total. */
  | { type: 'usage'; usage: Usage }
  | { type: 'tool-call'; callId: string; name: string }
  | { type: 'tool-result'; callId: string; name: string; isError: boolean }
  | { type: 'state'; state: 'running' | 'waiting' };

export interface RuntimeEvents {
  /** A turn has left the queue. */
  'subagent/start': ChildRef;
  'subagent/end': ChildRef & { result: SubagentResult };
  'subagent/progress': ChildRef & Progress;
  'subagent/provider-added': { name: string };
  'subagent/provider-removed': { name: string };
}
