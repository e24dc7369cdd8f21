import type { Login } from '../../contract/backend.js';
import type { CheckResult, DefiningFiles, FileWrite } from '../../contract/check.js';
import type { ChildState, ChildSummary, Descriptor } from '../../contract/child.js';
import type { CheckBriefing, Mail, RefusedRequest, Rejection, ScriptMerge, StopKind } from '../../contract/log.js';
import type { InputBlock, Json } from '../../contract/message.js';
import type { LongWait } from '../../contract/question.js';
import type { Artifact, Attempt, StopCause, SubagentResult } from '../../contract/result.js';
import type { Usage } from '../../contract/usage.js';

/** Where one attempt at a turn stands. */
export interface AttemptStatus {
  input: InputBlock[];
  /** Whether it has left the queue before. */
  started: boolean;
  /** Whether it has anything to go on from. */
  hasReplied: boolean;
  /** The model has been given input, or all of a step's results, and has not replied yet. */
  awaitsReply: boolean;
  /** How many characters of its children's results have been added to the conversation since the model last replied. */
  shownResultChars: number;
  answered: boolean;
  output: string;
  structured: Json | undefined;
  rejections: readonly Rejection[];
  protection: { state: string; defining?: DefiningFiles } | undefined;
  /** By path, all of its file tools' writes as one. `before` is lost if someone else wrote between two of them. */
  written: ReadonlyMap<string, FileWrite>;
  deniedCalls: number;
  refusedHosts: readonly string[];
  check: (CheckResult & { isLast: boolean }) | undefined;
  artifacts: readonly Artifact[];
  called: readonly string[];
  /** The requests for its next step that a batch has refused. */
  refused: readonly RefusedRequest[];
  /** Its turn has waited since its last reply, and has not been cut off since. So none of its open calls has begun. */
  hasWaited: boolean;
  stop: { kind: StopKind; cause: StopCause } | undefined;
}

/** All that is known of a child, as a fold over its log. */
export interface ChildStatus extends AttemptStatus {
  descriptor: Descriptor;
  state: ChildState;
  /** The length of its log, and the time of the last event. */
  seq: number;
  at: number;
  createdAt: number;
  startedAt: number | null;
  endedAt: number | null;

  turn: number;
  /** What opened its first turn. */
  prompt: InputBlock[];
  /** Set once the tasks that it comes after have completed: the nearest ones whose edits it starts with. */
  buildsOn: string[] | undefined;
  /** In place of its descriptor's. */
  base: string | undefined;
  /** What opened the turn, which a new attempt starts from. */
  task: InputBlock[];
  /** By turn, from 0. */
  results: readonly SubagentResult[];
  resultSeq: number | null;
  /** How much of the log a fork inherits: its finished turns, and what it inherited itself. */
  finishedLength: number;
  attempts: readonly Attempt[];
  /** How many of those attempts were followed by a fresh start. */
  restarts: number;
  /** When it was last told to stop. */
  stoppedAt: number;
  routeIndex: number;
  checkpoint: Json | undefined;
  checkBriefing: CheckBriefing | undefined;
  merges: readonly ScriptMerge[];
  waitsFor: LongWait | undefined;
  /** How many of a person's corrections its model has before it, and how many of those are a part of its task. */
  told: { count: number; inTask: number };
  login: Login | undefined;
  contextTokens: number;
  /**
   * The last reply: its number over all turns, its place in the log, its time, its calls, and those with no result. A
   * retry would make the `unsettled` ones again: those with no result, and those that gave children's results.
   */
  step: { number: number; seq: number; at: number; calls: number; open: number; unsettled: number };
  where: string | undefined;

  inbox: readonly Mail[];
  /** The mail that it had not read when it ended. */
  unreadAtEnd: readonly Mail[];
  /** After an interrupt, queued messages are not read until another message comes. */
  messagesPaused: boolean;
  /** The turn that took each message and report. */
  delivered: ReadonlyMap<string, number>;

  /** Since its turn opened, or since the latest retry. */
  turnUsage: Usage;
  /** In this turn, before the latest retry. */
  retriedUsage: Usage;
  totalUsage: Usage;
  /** The sum of its results' `treeUsage`. */
  reportedUsage: Usage;
  /** What it, and its whole tree, had used before its latest retry gave it a whole budget again. */
  usageBeforeRetry: { own: Usage; tree: Usage };
  elapsedMs: number;
  workedMs: number;
}

export const isOpen = ({ state }: { state: ChildState }): boolean => state !== 'idle' && state !== 'ended';

export const isAwaiting = ({ waitsFor }: ChildStatus): boolean => waitsFor !== undefined;

export const lastResult = (status: ChildStatus): SubagentResult | undefined =>
  isOpen(status) ? undefined : status.results.at(-1);

export const answerOf = ({ structured, output }: { structured: unknown; output: string }): string =>
  structured === undefined ? output : JSON.stringify(structured);

/** Whether its turn's time is counting. */
export const isAtWork = ({ state }: ChildStatus): boolean => state === 'running' || state === 'waiting';

/** A later artifact replaces an earlier one for the same thing, except that `uncertain` never replaces a known file. */
export function withArtifact(known: readonly Artifact[], artifact: Artifact): readonly Artifact[] {
  const key = keyOf(artifact);
  const index = known.findIndex((each) => keyOf(each) === key);
  if (index < 0) return [...known, artifact];
  return artifact.type === 'uncertain' ? known : known.with(index, artifact);
}

export const withArtifacts = (known: readonly Artifact[], more: readonly Artifact[]): readonly Artifact[] =>
  more.reduce(withArtifact, known);

const keyOf = (artifact: Artifact): string =>
  'path' in artifact
    ? artifact.path
    : `\0${artifact.type} ${'name' in artifact ? artifact.name : 'url' in artifact ? artifact.url : ''}`;

/** How much of a log a fork made now inherits. It never includes a call without its result. */
export function inheritedLength({ step, seq, finishedLength }: ChildStatus, inherit: 'turns' | 'steps'): number {
  if (inherit === 'turns') return finishedLength;
  return step.open > 0 ? step.seq : seq;
}

/** Its provider's name. A client has none, and is listed as `client`. */
export const providerName = ({ descriptor, routeIndex }: ChildStatus): string =>
  descriptor.profile.route[routeIndex]?.provider ?? descriptor.mode;

export function summarize(status: ChildStatus): ChildSummary {
  const { id, run, parentSession, index, delegationDepth, label, phase, mode } = status.descriptor;
  return {
    id,
    run,
    parentId: parentSession,
    index,
    depth: delegationDepth,
    label,
    phase,
    provider: providerName(status),
    model: status.descriptor.profile.route[status.routeIndex]?.plan.model,
    mode,
    state: status.waitsFor ? 'awaiting' : status.state,
    waitsFor: status.waitsFor?.for,
    stopReason: lastResult(status)?.stopReason ?? null,
    usage: status.totalUsage,
    where: status.where,
    createdAt: status.createdAt,
    startedAt: status.startedAt,
    endedAt: status.endedAt,
  };
}
