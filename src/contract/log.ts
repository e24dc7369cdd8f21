import type { Login } from './backend.js';
import type { Refusal } from './batch.js';
import type { CheckResult, DefiningFiles, FileWrite } from './check.js';
import type { Descriptor } from './child.js';
import type { MergeResult } from './merge.js';
import type { InputBlock, Json, Message, ReplyBlock, SharedHead, ToolResult } from './message.js';
import type { NetworkUse } from './network.js';
import type { Answer, LongWait } from './question.js';
import type { Artifact, Attempt, StopCause, SubagentResult } from './result.js';
import type { Shortening } from './shortening.js';
import type { Usage } from './usage.js';

export type Mail =
  | { kind: 'message'; id: string; content: InputBlock[] }
  | { kind: 'report'; id: string; from: string; text: string; wakes: boolean }
  | { kind: 'notice'; id: string; from: string; turn: number; wakes: boolean };

/** An answer that was not accepted. It is in the log so that a resume does not start the count again. */
export interface Rejection {
  problem: string;
  /** For a `structured_output` call: the step that made it, and a hash of its arguments. Otherwise it was a final answer. */
  call?: { step: number; hash: string };
}

/** `interrupt` and `failure` end a turn, and `kill` ends the child. Only `interrupt` spares background children. */
export type StopKind = 'interrupt' | 'failure' | 'kill';

/** The context was full. A summary stands in for the first messages, as many as it `replaces`, except for the task. */
export type RoomMade = ({ type: 'shortened' } & Shortening) | { type: 'summary'; text: string; replaces: number };

/** The vendor's error for a request in a batch, and a digest of that request's body. */
export type RefusedRequest = Refusal & { digest: string };

export interface ScriptMerge {
  call: string;
  results: MergeResult[];
  settledAt: number;
}

/** If siblings share it, it is a part of the system prompt. Otherwise it follows the task. */
export interface CheckBriefing {
  text: string;
  isShared: boolean;
}

/** What a task is given once those that it comes `after` have completed. */
export interface EarlierTasks {
  /** Their answers, which are added to its prompt. */
  content: InputBlock[];
  /** Of those answers, for a named run. */
  digest: string;
  /** The nearest earlier tasks whose edits its worktree starts with. */
  buildsOn: string[];
}

/** Everything that happens to a child. Its state and its conversation are both folds over these. */
export type ChildEvent =
  | { type: 'descriptor'; descriptor: Descriptor }
  /** The `history` that a program forked from. */
  | { type: 'seed'; messages: Message[] }
  | { type: 'mail'; mail: Mail }
  /** What the model is told, and the mail that this takes out of the inbox. It opens a turn if none is open. */
  | { type: 'input'; content: InputBlock[]; mailIds?: string[] }
  /** The prompt of a task whose answer an earlier run gave. No model is sent it, and its result comes next. */
  | { type: 'reused'; content: InputBlock[] }
  | ({ type: 'earlier-tasks' } & EarlierTasks)
  /** Its next worktree starts from this commit, unless it has a branch. */
  | { type: 'based'; commit: string }
  /** A finished task is given another turn, with a whole budget. If its edits are merged, it goes on from `base`. */
  | { type: 'revised'; base?: string }
  /** Mail that needs no delivery any more. */
  | { type: 'collected'; mailIds: string[] }
  | { type: 'state'; state: 'queued' | 'running' | 'waiting' | 'suspended'; where?: string }
  /** Until it has `waited` or is stopped, nobody starts its turn, and its clock stands still. */
  | { type: 'awaits'; wait: LongWait }
  | { type: 'waited'; answers?: Answer[]; refused?: RefusedRequest }
  /** A person's corrections, of which it has now had `count`. They are an input, unless they are added to its task. */
  | { type: 'told'; content: InputBlock[]; count: number; isInTask?: true }
  | { type: 'reply'; content: ReplyBlock[]; usage?: Usage }
  | { type: 'usage'; usage: Usage }
  | { type: 'tool-result'; result: ToolResult }
  /** What a tool or an agent printed. The model never sees it. */
  | { type: 'print'; text: string }
  | { type: 'artifact'; artifact: Artifact }
  | { type: 'network'; use: NetworkUse }
  /** What the provider needs to carry on, such as its agent's session id. */
  | { type: 'checkpoint'; data: Json }
  | { type: 'login'; login: Login }
  | RoomMade
  /** Where its task parts from its siblings'. It is in the log so that every later request, a fork's too, is cut alike. */
  | { type: 'shared'; head: SharedHead }
  | { type: 'structured'; value: Json }
  | ({ type: 'rejected' } & Rejection)
  /** The model has given its final answer, but still owns running children, or is yet to be checked. */
  | { type: 'answered' }
  /** Names the copy of its protected files that was made before it began. */
  | { type: 'protected'; state: string; defining?: DefiningFiles }
  /** What it is told of its check before it begins. */
  | ({ type: 'briefed' } & CheckBriefing)
  /** Only where files are protected. */
  | ({ type: 'wrote' } & FileWrite)
  /** What it did to these protected files was undone. */
  | { type: 'put-back'; paths: string[] }
  /** One round of its check. */
  | ({ type: 'checked'; isLast: boolean } & CheckResult)
  /** What one of a script's `merge` calls gave, and when, so that a replay gets the same. */
  | ({ type: 'merged' } & ScriptMerge)
  | { type: 'stop'; kind: StopKind; cause: StopCause }
  /** The task starts again on the next provider of its route, or is escalated `to` a later one, on the same budget. */
  | { type: 'fallback'; failed: Attempt; to?: number }
  /**
   * A new attempt, with a whole budget. It starts again from the turn's input, unless it `goesOn` from its last step. A
   * workflow whose file has been mended gets that `script` in place of its input, and a task whose attachments can now be
   * read gets them with its `prompt`.
   */
  | { type: 'retry'; descriptor: Descriptor; goesOn?: true; script?: string; prompt?: InputBlock[] }
  | { type: 'result'; result: SubagentResult };

/** `seq` counts a child's events from 0, and `at` is milliseconds since the epoch. */
export type LoggedEvent = ChildEvent & { seq: number; at: number };
