import type { Descriptor } from '../../contract/child.js';
import { estimateContent } from '../../contract/estimate.js';
import type { ChildEvent, LoggedEvent, StopKind } from '../../contract/log.js';
import { callsOf, type InputBlock, textOf } from '../../contract/message.js';
import type { Attempt, StopCause, SubagentResult } from '../../contract/result.js';
import { addUsage, NO_USAGE, tokensOf, type Usage } from '../../contract/usage.js';

import { isOpen, type Life, type Work, withArtifact } from './status.js';

const NO_WORK: Work = {
  input: [],
  started: false,
  heardChars: 0,
  awaitsReply: true,
  answered: false,
  output: '',
  structured: undefined,
  rejections: [],
  artifacts: [],
  called: [],
  stop: undefined,
};

const NEW_TURN = {
  ...NO_WORK,
  state: 'queued',
  turnUsage: NO_USAGE,
  elapsedMs: 0,
  workedMs: 0,
  endedAt: null,
} as const;
const SHOW_RESULTS = ['subagent', 'fan_out', 'job_output'];
const NO_MAIL: Life['delivered'] = new Map();
const STRENGTH: StopKind[] = ['interrupt', 'failure', 'kill'];

const UNBORN: Life = {
  ...NEW_TURN,
  descriptor: {} as Descriptor,
  state: 'idle',
  seq: 1,
  at: 0,
  createdAt: 0,
  startedAt: null,
  turn: 0,
  task: [],
  results: [],
  resultSeq: null,
  finishedLength: 0,
  attempts: [],
  routeIndex: 0,
  checkpoint: undefined,
  contextTokens: 0,
  step: { number: 0, seq: 0, calls: 0, open: 0 },
  where: undefined,
  inbox: [],
  held: false,
  delivered: NO_MAIL,
  totalUsage: NO_USAGE,
  reportedUsage: NO_USAGE,
  writtenOff: { own: NO_USAGE, tree: NO_USAGE },
};

export function born(descriptor: Descriptor, at: number): Life {
  return { ...UNBORN, descriptor, at, createdAt: at, finishedLength: descriptor.seedLength > 0 ? 1 : 0 };
}

/** A child's state machine. It is pure: loading a child is replaying its log through this. */
export function transition(life: Life, event: ChildEvent, at: number): Life {
  const next = { ...life, seq: life.seq + 1, at };
  // A suspension is dated to the event before it, so the time that a dead owner lay dead does not count.
  const passed = Math.max(0, at - life.at);
  if (life.state === 'running' || life.state === 'waiting') next.elapsedMs += passed;
  if (life.state === 'running') next.workedMs += passed;
  return Object.assign(next, changes(next, event, life.seq));
}

/** Folds a log, or the rest of one that `from` has seen the start of. */
export function replay(log: LoggedEvent[], from?: Life): Life | undefined {
  return log.reduce(
    (life, event) =>
      event.type === 'descriptor' ? born(event.descriptor, event.at) : life && transition(life, event, event.at),
    from,
  );
}

function changes(life: Life, event: ChildEvent, seq: number): Partial<Life> | undefined {
  switch (event.type) {
    case 'seed':
      return { finishedLength: life.seq };
    case 'mail':
      return { inbox: [...life.inbox, event.mail], held: life.held && event.mail.kind !== 'message' };
    case 'collected':
      return { inbox: life.inbox.filter(({ id }) => !event.mailIds.includes(id)) };
    case 'input':
      return told(life, event.content, event.mailIds ?? []);
    case 'state':
      return event.state === 'running'
        ? { state: 'running', started: true, where: event.where, startedAt: life.startedAt ?? life.at }
        : { state: event.state };
    case 'reply':
      return replied(life, event, seq);
    case 'usage':
      return spent(life, event.usage);
    case 'tool-result':
      return {
        step: { ...life.step, open: Math.max(0, life.step.open - 1) },
        awaitsReply: life.step.open <= 1,
        heardChars: life.heardChars + (SHOW_RESULTS.includes(event.result.name) ? event.result.content.length : 0),
        contextTokens: life.contextTokens + estimateContent([event.result]),
      };
    case 'artifact':
      return { artifacts: withArtifact(life.artifacts, event.artifact) };
    case 'checkpoint':
      return { checkpoint: event.data };
    case 'structured':
      return { structured: event.value, answered: true };
    case 'rejected':
      return { rejections: [...life.rejections, event] };
    case 'answered':
      return { answered: true };
    case 'stop':
      return stopped(life, event.kind, event.cause);
    case 'fallback':
      return { ...restarted(life, event.failed), routeIndex: life.routeIndex + 1 };
    case 'retry':
      return retried(life, event.descriptor);
    case 'result':
      return ended(life, event.result, seq);
    case 'descriptor':
    case 'print':
    case 'shortened':
    case 'summary':
      return undefined;
  }
}

function told(life: Life, input: InputBlock[], mailIds: string[]): Partial<Life> {
  const opens = !isOpen(life);
  const turn = life.turn + Number(opens);
  const hasNews = life.inbox.some(({ id, kind }) => kind !== 'message' && mailIds.includes(id));
  const taken = life.inbox.filter(({ id, kind }) => kind !== 'notice' && mailIds.includes(id));
  return {
    ...(opens && { ...NEW_TURN, task: input, attempts: [] }),
    turn,
    input,
    awaitsReply: true,
    heardChars: life.heardChars + (hasNews ? textOf(input.slice(0, 1)).length : 0),
    answered: false,
    contextTokens: life.contextTokens + estimateContent(input),
    inbox: life.inbox.filter(({ id }) => !mailIds.includes(id)),
    delivered:
      taken.length > 0 ? new Map([...life.delivered, ...taken.map(({ id }) => [id, turn] as const)]) : life.delivered,
  };
}

function replied(life: Life, { content, usage }: Extract<ChildEvent, { type: 'reply' }>, seq: number): Partial<Life> {
  const names = callsOf(content).map(({ name }) => name);
  const text = textOf(content);
  // An external agent's step can come in pieces.
  const earlier = life.step.open > 0 ? life.step : { number: life.step.number + 1, seq, calls: 0, open: 0 };
  return {
    ...(usage && spent(life, usage)),
    awaitsReply: false,
    heardChars: 0,
    output: /\S/.test(text) ? text : life.output,
    called: names.every((name) => life.called.includes(name)) ? life.called : [...new Set([...life.called, ...names])],
    step: { ...earlier, calls: earlier.calls + names.length, open: earlier.open + names.length },
    contextTokens: usage ? tokensOf(usage) : life.contextTokens + estimateContent(content),
  };
}

function spent(life: Life, usage: Usage): Partial<Life> {
  return { turnUsage: addUsage(life.turnUsage, usage), totalUsage: addUsage(life.totalUsage, usage) };
}

/** The first cause wins, but a kill that follows an interrupt still ends the child for good. */
function stopped(life: Life, kind: StopKind, cause: StopCause): Partial<Life> {
  if (!isOpen(life)) return kind === 'kill' ? { state: 'ended', endedAt: life.at, inbox: [] } : {};
  const earlier = life.stop ?? { kind, cause };
  return {
    stop: { kind: STRENGTH.indexOf(kind) > STRENGTH.indexOf(earlier.kind) ? kind : earlier.kind, cause: earlier.cause },
  };
}

function restarted(life: Life, failed: Attempt): Partial<Life> {
  return {
    ...NO_WORK,
    step: { ...life.step, open: 0 },
    input: life.task,
    attempts: [...life.attempts, failed],
    ...(life.turn === 1 && { checkpoint: undefined, contextTokens: estimateContent(life.task) }),
  };
}

function retried(life: Life, descriptor: Descriptor): Partial<Life> {
  const { provider, stopReason, diagnostic } = life.results.at(-1) as SubagentResult;
  return {
    ...NEW_TURN,
    ...restarted(life, { provider, stopReason, diagnostic }),
    descriptor,
    results: life.results.slice(0, -1),
    routeIndex: life.turn === 1 ? 0 : life.routeIndex,
    inbox: life.inbox.filter(({ kind }) => kind === 'message'),
    writtenOff: { own: life.totalUsage, tree: life.reportedUsage },
  };
}

function ended(life: Life, result: SubagentResult, seq: number): Partial<Life> {
  const goesOn = life.descriptor.mode === 'continuable' && life.stop?.kind !== 'kill';
  // A notice that woke a child which had just failed would only give it a way around its budget.
  const inbox = life.stop?.kind === 'failure' ? life.inbox.map((mail) => ({ ...mail, wakes: false })) : life.inbox;
  return {
    state: goesOn ? 'idle' : 'ended',
    endedAt: life.at,
    stop: undefined,
    heardChars: 0,
    step: { ...life.step, open: 0 },
    results: [...life.results, result],
    resultSeq: seq,
    finishedLength: life.seq,
    inbox: goesOn ? inbox : [],
    held: life.held || result.stopReason === 'aborted',
    reportedUsage: addUsage(life.reportedUsage, result.treeUsage),
  };
}
