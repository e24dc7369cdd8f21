import type { TurnOutcome } from '../../src/contract/provider.js';
import type { TokenCounts } from '../../src/contract/usage.js';
import { deferred } from '../../src/util/deferred.js';
import {
  cutShort,
  endedEarly,
  type Failure,
  modelFailure,
  refused,
  usedUp,
  withTrouble,
} from '../external/failures.js';
import type { Recorder } from '../external/recorder.js';
import { Commands } from './commands.js';
import { codex } from './info.js';
import type { CodexTurn, Item, Notification, Tokens, TurnError } from './protocol.js';

export class CodexEvents {
  readonly started = deferred<string>();
  readonly ended = deferred<TurnOutcome>();
  threadId: string | undefined;
  private turnId: string | undefined;
  /** The model has asked for a tool, so another step will follow this one. */
  private goesOn = false;
  private lastTotal = '';
  private readonly commands = new Commands();
  /** When the last of the subscription's used-up limits is reset. */
  private resetsAt: number | undefined;
  /** The last whole message, and before it those that were marked as part of the answer. Others were commentary. */
  private answer = '';
  private readonly parts: string[] = [];
  private message = { id: '', streamed: 0 };

  constructor(private readonly recorder: Recorder) {}

  receive(notification: Notification): void {
    const { recorder } = this;
    const { method, params } = notification;
    if (method === 'account/rateLimits/updated') {
      const { primary, secondary } = params.rateLimits;
      const resets = [primary, secondary].map((limit) => (limit && limit.usedPercent >= 100 && limit.resetsAt) || 0);
      this.resetsAt = Math.max(...resets) || undefined;
    }
    if (params?.threadId === undefined) return;
    if (params.threadId !== this.threadId) {
      // One of Codex's own subagents.
      if (method === 'thread/tokenUsage/updated' && this.turnId) recorder.usage.add(counts(params.tokenUsage.last));
      return;
    }
    if (method === 'turn/started') {
      this.turnId = params.turn.id;
      this.started.resolve(this.turnId);
      recorder.beginStep();
    }
    if (this.turnId === undefined || (params.turnId ?? this.turnId) !== this.turnId) {
      // Resuming a thread replays its last usage, and a refused call then repeats that as part of the new turn.
      if (method === 'thread/tokenUsage/updated') this.lastTotal = sumOf(params.tokenUsage.total);
      return;
    }

    this.commands.receive(notification);
    switch (method) {
      case 'item/agentMessage/delta':
        this.say(params.itemId, params.delta);
        break;
      case 'item/reasoning/textDelta':
      case 'item/reasoning/summaryTextDelta':
        recorder.write(params.delta);
        break;
      case 'item/started':
        this.start(params.item);
        break;
      case 'item/completed':
        this.complete(params.item);
        break;
      // Raw events only tell us sooner what other events will. We cannot rely on them: a resumed thread sends none.
      case 'rawResponseItem/completed':
        if (/^(function|custom_tool)_call$/.test(params.item.type)) this.goesOn = true;
        break;
      case 'rawResponse/completed':
        recorder.ensureStep();
        if (params.usage) recorder.usage.setStep(counts(params.usage));
        break;
      case 'thread/tokenUsage/updated':
        this.endStep(params.tokenUsage);
        break;
      case 'error':
        if (params.willRetry) this.retry(params.error);
        break;
      case 'turn/completed':
        this.ended.resolve(this.outcomeOf(params.turn));
        break;
    }
  }

  private say(id: string, text: string): void {
    this.recorder.ensureStep();
    const isNew = id !== this.message.id;
    if (isNew && this.recorder.text) this.recorder.say('\n\n');
    this.message = { id, streamed: (isNew ? 0 : this.message.streamed) + text.length };
    this.recorder.say(text);
  }

  private start(item: Item): void {
    if (item.type === 'reasoning') this.recorder.ensureStep();
    const call = callOf(item);
    if (!call) return;
    this.goesOn = true;
    this.recorder.ensureStep();
    this.recorder.call(item.id, ...call);
  }

  private complete(item: Item): void {
    if (item.type === 'agentMessage') {
      this.say(item.id, item.text.slice(item.id === this.message.id ? this.message.streamed : 0));
      this.answer = [...this.parts, item.text].join('\n\n');
      if (item.phase === 'partial_answer') this.parts.push(item.text);
      return;
    }
    const { status = 'completed' } = item;
    if (item.type === 'fileChange' && status === 'completed') {
      for (const path of item.changes.flatMap(({ path, kind }) => [path, kind.move_path ?? []].flat())) {
        this.recorder.changed(path);
      }
    }
    const output = item.type === 'commandExecution' ? item.aggregatedOutput : servedOutput(item);
    this.recorder.result(item.id, output ?? status, status !== 'completed');
  }

  /** Codex reports a step's usage once its tools have run, just before it calls the model again. */
  private endStep({ last, total }: { last: Tokens; total: Tokens }): void {
    // It also repeats the figures when only its rate limits have changed.
    const sum = sumOf(total);
    const used = last.inputTokens + last.outputTokens > 0;
    if (used && sum === this.lastTotal) return;
    this.lastTotal = sum;
    if (used) {
      this.recorder.ensureStep();
      this.recorder.usage.setStep(counts(last));
    }
    this.recorder.endStep();
    if (this.goesOn) this.recorder.beginStep();
    this.goesOn = false;
  }

  private retry(error: TurnError): void {
    this.recorder.restart();
    // Codex has tried to renew its login before it tells us of a rejection.
    if (statusOf(error) === 401) this.ended.resolve(failureOf(error));
  }

  private outcomeOf({ status, error }: CodexTurn): TurnOutcome {
    if (error) return failureOf(error, this.resetsAt);
    if (status !== 'completed') return endedEarly(codex.title, status);
    const { fault } = this.commands;
    if (fault) return { stopReason: 'error', diagnostic: fault, unavailable: true };
    // Codex drops a refusal, and completes the turn with no message.
    return this.recorder.text ? { output: this.answer || undefined } : refused(codex.title, 'it gave no message');
  }
}

const sumOf = ({ inputTokens, outputTokens }: Tokens): string => `${inputTokens} ${outputTokens}`;

const counts = ({ inputTokens, outputTokens, cachedInputTokens, cacheWriteInputTokens }: Tokens): TokenCounts => ({
  inputTokens,
  outputTokens,
  cachedTokens: cachedInputTokens,
  cacheWriteTokens: cacheWriteInputTokens,
});

function callOf(item: Item): [name: string, args: unknown] | undefined {
  switch (item.type) {
    case 'commandExecution':
      return ['exec_command', { cmd: item.command }];
    case 'fileChange':
      return ['apply_patch', { changes: item.changes }];
    case 'imageView':
      return ['view_image', { path: item.path }];
    case 'mcpToolCall':
    case 'dynamicToolCall':
    case 'collabAgentToolCall':
      return [item.tool, item.arguments];
    default:
      return undefined;
  }
}

const servedOutput = (item: Item): string | undefined =>
  item.type === 'dynamicToolCall' ? item.contentItems?.map(({ text }) => text).join('\n') : undefined;

const statusOf = ({ codexErrorInfo: info }: TurnError): number | null | undefined =>
  typeof info === 'object' ? Object.values(info ?? {})[0]?.httpStatusCode : undefined;

function failureOf(error: TurnError, resetsAt?: number): Failure {
  const info = error.codexErrorInfo ?? '';
  const kind = typeof info === 'string' ? info : (Object.keys(info)[0] ?? '');
  const message = [error.message, error.additionalDetails].filter(Boolean).join(': ');
  if (kind === 'contextWindowExceeded') return cutShort(codex.title);
  if (/Policy(Violation)?$/.test(kind) || message.includes('content_filter')) return refused(codex.title, message);
  if (kind === 'sessionBudgetExceeded') {
    return { stopReason: 'token-budget', diagnostic: 'Codex reached the budget in its own settings; raise it there.' };
  }
  const failure = modelFailure(codex, message, kind === 'unauthorized' ? 401 : statusOf(error));
  // Codex calls a lack of credit a usage limit too.
  if (kind.endsWith('LimitExceeded')) return failure.trouble?.kind === 'refusing' ? failure : usedUp(failure, resetsAt);
  if (/(Overloaded|Unavailable)$/.test(kind)) return withTrouble(failure, { kind: 'limited' });
  if (kind === 'internalServerError') return withTrouble(failure, { kind: 'failing' });
  return kind.endsWith('ConnectionFailed') && !statusOf(error) ? withTrouble(failure, { kind: 'down' }) : failure;
}
