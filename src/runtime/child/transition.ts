import type { FileWrite } from '../../contract/check.js';
import type { Descriptor } from '../../contract/child.js';
import type { ChildEvent, EarlierTasks, LoggedEvent, Mail, StopKind } from '../../contract/log.js';
import { callsOf, type InputBlock, type ToolResult, textBlocks, textOf } from '../../contract/message.js';
import type { NetworkUse } from '../../contract/network.js';
import type { Attempt, StopCause, SubagentResult } from '../../contract/result.js';
import { addUsage, NO_USAGE, subtractUsage, tokensOf, type Usage } from '../../contract/usage.js';
import { estimateContent } from '../../models/estimate.js';
import { kindOf } from './kind.js';
import { type AttemptStatus, type ChildStatus, isAtWork, isOpen, withArtifact } from './status.js';

const NEW_ATTEMPT: AttemptStatus = {
  input: [],
  started: false,
  hasReplied: false,
  shownResultChars: 0,
  awaitsReply: true,
  answered: false,
  output: '',
  structured: undefined,
  rejections: [],
  protection: undefined,
  written: new Map(),
  deniedCalls: 0,
  refusedHosts: [],
  check: undefined,
  artifacts: [],
  called: [],
  refused: [],
  hasWaited: false,
  stop: undefined,
};

const NEW_TURN = {
  ...NEW_ATTEMPT,
  state: 'queued',
  turnUsage: NO_USAGE,
  retriedUsage: NO_USAGE,
  elapsedMs: 0,
  workedMs: 0,
  endedAt: null,
} as const;
/** From weakest to strongest. */
const STOP_KINDS: StopKind[] = ['interrupt', 'failure', 'kill'];

const INITIAL: ChildStatus = {
  ...NEW_TURN,
  descriptor: {} as Descriptor,
  state: 'idle',
  seq: 1,
  at: 0,
  createdAt: 0,
  startedAt: null,
  turn: 0,
  prompt: [],
  buildsOn: undefined,
  base: undefined,
  task: [],
  results: [],
  resultSeq: null,
  finishedLength: 0,
  attempts: [],
  restarts: 0,
  stoppedAt: 0,
  routeIndex: 0,
  checkpoint: undefined,
  checkBriefing: undefined,
  merges: [],
  waitsFor: undefined,
  told: { count: 0, inTask: 0 },
  login: undefined,
  contextTokens: 0,
  step: { number: 0, seq: 0, at: 0, calls: 0, open: 0, unsettled: 0 },
  where: undefined,
  inbox: [],
  unreadAtEnd: [],
  messagesPaused: false,
  delivered: new Map(),
  totalUsage: NO_USAGE,
  reportedUsage: NO_USAGE,
  usageBeforeRetry: { own: NO_USAGE, tree: NO_USAGE },
};

export function initialStatus(descriptor: Descriptor, at: number): ChildStatus {
  return { ...INITIAL, descriptor, at, createdAt: at, finishedLength: descriptor.seedLength > 0 ? 1 : 0 };
}

/** A child's state machine. It is pure: loading a child is replaying its log through this. */
export function transition(status: ChildStatus, event: ChildEvent, at: number): ChildStatus {
  const next = { ...status, seq: status.seq + 1, at };
  // After a crash, the suspension gets the time of the event before it, so the time until the resume does not count.
  const passed = Math.max(0, at - status.at);
  if (isAtWork(status)) next.elapsedMs += passed;
  if (status.state === 'running') next.workedMs += passed;
  return Object.assign(next, changes(next, event, status.seq));
}

export function replay(log: LoggedEvent[], from?: ChildStatus): ChildStatus | undefined {
  return log.reduce(
    (status, event) =>
      event.type === 'descriptor'
        ? initialStatus(event.descriptor, event.at)
        : status && transition(status, event, event.at),
    from,
  );
}

function changes(status: ChildStatus, event: ChildEvent, seq: number): Partial<ChildStatus> | undefined {
  switch (event.type) {
    case 'seed':
      return { finishedLength: status.seq };
    case 'mail':
      return {
        inbox: [...status.inbox, event.mail],
        messagesPaused: status.messagesPaused && event.mail.kind !== 'message',
      };
    case 'collected':
      return { inbox: status.inbox.filter(({ id }) => !event.mailIds.includes(id)) };
    case 'input':
      return gotInput(status, event.content, event.mailIds ?? []);
    case 'earlier-tasks':
      return gotEarlierTasks(status, event);
    case 'based':
      return { base: event.commit };
    case 'revised':
      return {
        base: event.base ?? status.base,
        usageBeforeRetry: { own: status.totalUsage, tree: status.reportedUsage },
      };
    case 'state':
      return event.state === 'running'
        ? { state: 'running', started: true, where: event.where, startedAt: status.startedAt ?? status.at }
        : { state: event.state, hasWaited: status.hasWaited && event.state === 'queued' };
    case 'awaits':
      return { waitsFor: event.wait };
    case 'waited':
      return { waitsFor: undefined, hasWaited: true, refused: status.refused.concat(event.refused ?? []) };
    case 'told':
      return wasTold(status, event);
    case 'reply':
      return replied(status, event, seq);
    case 'usage':
      return spent(status, event.usage);
    case 'tool-result':
      return gotToolResult(status, event.result);
    case 'artifact':
      return { artifacts: withArtifact(status.artifacts, event.artifact) };
    case 'network':
      return usedNetwork(status, event.use);
    case 'checkpoint':
      return { checkpoint: event.data };
    case 'login':
      return { login: event.login };
    case 'structured':
      return { structured: event.value, answered: true };
    case 'rejected':
      return { rejections: [...status.rejections, event] };
    case 'answered':
      return { answered: true };
    case 'protected':
      return { protection: { state: event.state, defining: event.defining } };
    case 'briefed':
      return { checkBriefing: { text: event.text, isShared: event.isShared } };
    case 'wrote':
      return wrote(status, event);
    case 'put-back':
      return {
        artifacts: status.artifacts.filter((each) => !('path' in each && event.paths.includes(each.path))),
        written: new Map([...status.written].filter(([path]) => !event.paths.includes(path))),
      };
    case 'checked':
      return checked(event);
    case 'merged':
      return { merges: [...status.merges, event] };
    case 'stop':
      return stopped(status, event.kind, event.cause);
    case 'fallback':
      return { ...restarted(status, event.failed), routeIndex: event.to ?? status.routeIndex + 1 };
    case 'retry':
      return retried(status, event);
    case 'result':
      return ended(status, event.result, seq);
    case 'summary':
      return toldOnlyInTask(status);
    case 'descriptor':
    case 'print':
    case 'reused':
    case 'shared':
    case 'shortened':
      return undefined;
  }
}

function gotInput(status: ChildStatus, input: InputBlock[], mailIds: string[]): Partial<ChildStatus> {
  const opens = !isOpen(status);
  const turn = status.turn + Number(opens);
  const hasNews = status.inbox.some(({ id, kind }) => kind !== 'message' && mailIds.includes(id));
  const taken = status.inbox.filter(({ id, kind }) => kind !== 'notice' && mailIds.includes(id));
  return {
    turn,
    prompt: status.turn === 0 ? input : status.prompt,
    ...(opens && NEW_TURN),
    ...(opens && { task: input, attempts: [], restarts: 0 }),
    step: { ...status.step, unsettled: 0 },
    input,
    awaitsReply: true,
    shownResultChars: status.shownResultChars + (hasNews ? textOf(input.slice(0, 1)).length : 0),
    answered: false,
    contextTokens: status.contextTokens + estimateContent(input),
    inbox: status.inbox.filter(({ id }) => !mailIds.includes(id)),
    delivered:
      taken.length > 0
        ? new Map([...status.delivered, ...taken.map(({ id }) => [id, turn] as const)])
        : status.delivered,
  };
}

/** An answer that it gave before counts no more, and the next is checked again. */
function wasTold(status: ChildStatus, event: Extract<ChildEvent, { type: 'told' }>): Partial<ChildStatus> {
  const { content, count, isInTask } = event;
  const heard = { ...gotInput(status, content, []), told: { count, inTask: isInTask ? count : status.told.inTask } };
  const task = [...status.task, ...content];
  if (isInTask) return { ...heard, task, input: task };
  const check = status.check && { ...status.check, passed: false, isLast: false };
  return { ...heard, structured: undefined, rejections: [], check };
}

/** The others have left its conversation, so it is told them again. */
const toldOnlyInTask = ({ told: { inTask } }: ChildStatus): Partial<ChildStatus> => ({
  told: { count: inTask, inTask },
});

function usedNetwork({ artifacts, refusedHosts }: ChildStatus, use: NetworkUse): Partial<ChildStatus> {
  if (use.type === 'refused') return { refusedHosts: [...new Set([...refusedHosts, use.host])] };
  const url = use.type === 'fetched' && use.page;
  return url ? { artifacts: withArtifact(artifacts, { type: 'page', url }) } : {};
}

function gotEarlierTasks(status: ChildStatus, { content, buildsOn }: EarlierTasks): Partial<ChildStatus> {
  const task = [...status.task, ...content];
  return { task, input: task, buildsOn, contextTokens: status.contextTokens + estimateContent(content) };
}

function gotToolResult(status: ChildStatus, result: ToolResult): Partial<ChildStatus> {
  // The tools that wait for children are those that return their results.
  const showsResults = status.descriptor.profile.tools.some(({ name, waits }) => waits && name === result.name);
  return {
    step: {
      ...status.step,
      open: Math.max(0, status.step.open - 1),
      unsettled: Math.max(0, status.step.unsettled - Number(!showsResults)),
    },
    awaitsReply: status.step.open <= 1,
    deniedCalls: status.deniedCalls + Number(result.denied ?? false),
    shownResultChars: status.shownResultChars + (showsResults ? result.content.length : 0),
    contextTokens: status.contextTokens + estimateContent([result]),
  };
}

function replied(
  status: ChildStatus,
  { content, usage }: Extract<ChildEvent, { type: 'reply' }>,
  seq: number,
): Partial<ChildStatus> {
  const names = callsOf(content).map(({ name }) => name);
  const text = textOf(content);
  // What is left of a reply that was cut off may be from before the latest news.
  const at = status.stop ? status.step.at : status.at;
  // An external agent's step can come in pieces.
  const earlier =
    status.step.open > 0 ? status.step : { number: status.step.number + 1, seq, at, calls: 0, open: 0, unsettled: 0 };
  return {
    hasReplied: true,
    ...(usage && spent(status, usage)),
    refused: NEW_ATTEMPT.refused,
    awaitsReply: false,
    shownResultChars: 0,
    output: /\S/.test(text) ? text : status.output,
    called: names.every((name) => status.called.includes(name))
      ? status.called
      : [...new Set([...status.called, ...names])],
    step: {
      ...earlier,
      calls: earlier.calls + names.length,
      open: earlier.open + names.length,
      unsettled: earlier.unsettled + names.length,
    },
    contextTokens: usage ? tokensOf(usage) : status.contextTokens + estimateContent(content),
  };
}

function wrote({ written }: ChildStatus, { path, before, after }: FileWrite): Partial<ChildStatus> {
  const earlier = written.get(path) ?? { before, after: before };
  const all = { path, before: earlier.after === before ? earlier.before : undefined, after };
  return { written: new Map(written).set(path, all) };
}

function checked(event: Extract<ChildEvent, { type: 'checked' }>): Partial<ChildStatus> {
  const { passed, rounds, output, isLast } = event;
  const check = { passed, rounds, output, isLast };
  return isLast ? { check } : { check, structured: undefined, rejections: [] };
}

function spent(status: ChildStatus, usage: Usage): Partial<ChildStatus> {
  return { turnUsage: addUsage(status.turnUsage, usage), totalUsage: addUsage(status.totalUsage, usage) };
}

/** The first cause wins, but a kill that follows an interrupt still ends the child for good. */
function stopped(status: ChildStatus, kind: StopKind, cause: StopCause): Partial<ChildStatus> {
  if (!isOpen(status)) return kind === 'kill' ? { state: 'ended', endedAt: status.at, inbox: [] } : {};
  const earlier = status.stop ?? { kind, cause };
  return {
    waitsFor: undefined,
    stoppedAt: status.stop ? status.stoppedAt : status.at,
    stop: {
      kind: STOP_KINDS.indexOf(kind) > STOP_KINDS.indexOf(earlier.kind) ? kind : earlier.kind,
      cause: earlier.cause,
    },
  };
}

function restarted(status: ChildStatus, failed: Attempt): Partial<ChildStatus> {
  return {
    ...NEW_ATTEMPT,
    ...toldOnlyInTask(status),
    step: { ...status.step, open: 0, unsettled: 0 },
    input: status.task,
    restarts: status.restarts + 1,
    attempts: [...status.attempts, failed],
    login: undefined,
    ...(status.turn === 1 && { checkpoint: undefined, contextTokens: estimateContent(status.task) }),
  };
}

function retried(status: ChildStatus, event: Extract<ChildEvent, { type: 'retry' }>): Partial<ChildStatus> {
  const { provider, stopReason, diagnostic, treeUsage } = status.results.at(-1) as SubagentResult;
  const failed = { provider, stopReason, diagnostic };
  const { inbox, unreadAtEnd } = status;
  // A kill empties the inbox, but what had been acknowledged is still to be delivered.
  const unread = [...unreadAtEnd, ...inbox.filter(({ id }) => !unreadAtEnd.some((mail) => mail.id === id))];
  const messages = unread.filter(({ kind }) => kind === 'message');
  const { state, turnUsage, elapsedMs, workedMs, endedAt } = NEW_TURN;
  return {
    ...(event.goesOn
      ? wentOn(status, failed, unread)
      : { ...restarted(status, failed), routeIndex: status.turn === 1 ? 0 : status.routeIndex, inbox: messages }),
    ...{ state, turnUsage, elapsedMs, workedMs, endedAt },
    ...(event.script !== undefined && { task: textBlocks(event.script), input: textBlocks(event.script) }),
    ...(event.prompt && { task: event.prompt, input: event.prompt, contextTokens: estimateContent(event.prompt) }),
    // A merge that left something out is one of the things that are tried again.
    merges: status.merges.filter(({ results }) => results.every((each) => each.status === 'merged')),
    descriptor: event.descriptor,
    messagesPaused: false,
    results: status.results.slice(0, -1),
    // The next result replaces the last one, and so takes over what that had reported.
    retriedUsage: addUsage(status.retriedUsage, status.turnUsage),
    reportedUsage: subtractUsage(status.reportedUsage, treeUsage),
    usageBeforeRetry: { own: status.totalUsage, tree: status.reportedUsage },
  };
}

function wentOn(status: ChildStatus, failed: Attempt, unread: Mail[]): Partial<ChildStatus> {
  const { step } = status;
  // An external agent makes no call again, but goes on from its own session.
  const open = status.descriptor.profile.route[status.routeIndex]?.plan.outside ? 0 : step.unsettled;
  return {
    ...(!kindOf(status.descriptor).callsModel && { answered: false, output: '', structured: undefined, artifacts: [] }),
    attempts: [...status.attempts, failed],
    rejections: [],
    refused: [],
    protection: undefined,
    check: undefined,
    step: { ...step, open },
    awaitsReply: open === 0 && !status.answered,
    inbox: unread.map((mail) => (mail.kind === 'notice' ? { ...mail, wakes: true } : mail)),
  };
}

function ended(status: ChildStatus, result: SubagentResult, seq: number): Partial<ChildStatus> {
  const goesOn = status.descriptor.mode === 'continuable' && status.stop?.kind !== 'kill';
  // If a notice could wake a child that has just failed, the new turn would get around its budget.
  const inbox =
    status.stop?.kind === 'failure' ? status.inbox.map((mail) => ({ ...mail, wakes: false })) : status.inbox;
  return {
    state: goesOn ? 'idle' : 'ended',
    endedAt: status.at,
    stop: undefined,
    waitsFor: undefined,
    shownResultChars: 0,
    step: { ...status.step, open: 0 },
    results: [...status.results, result],
    resultSeq: seq,
    finishedLength: status.seq,
    inbox: goesOn ? inbox : [],
    unreadAtEnd: status.inbox,
    messagesPaused: status.messagesPaused || result.stopReason === 'aborted',
    reportedUsage: addUsage(status.reportedUsage, result.treeUsage),
  };
}
