import type { ChildSummary } from './child.js';
import type { SubagentStopReason } from './result.js';

/** What an event of a child's log leaves on a timeline. `seq` and `at` are the event's. */
export type Mark = {
  seq: number;
  at: number;
} & (
  | { type: 'after'; ids: string[] }
  /** It was told something, or retried. If it had no open turn, it now has one, and is queued. */
  | { type: 'input' }
  | { type: 'state'; state: 'queued' | 'running' | 'waiting' | 'suspended' }
  | { type: 'spent'; tokens: number; cost: number }
  | { type: 'checked'; passed: boolean; round: number }
  /** `note` is the start of the diagnostic, or else of the answer. It `hasEdits` if it left a branch or a patch. */
  | { type: 'result'; stopReason: SubagentStopReason; note: string; hasEdits?: true; reused?: true }
);

export interface MarkedChild extends ChildSummary {
  marks: Mark[];
}
