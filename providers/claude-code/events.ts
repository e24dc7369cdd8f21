import type { Price } from '../../src/contract/price.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import { costOf, type TokenCounts } from '../../src/contract/usage.js';
import { type ClaudeUsage, countsOfClaude } from '../../src/models/anthropic-usage.js';
import { deferred } from '../../src/util/deferred.js';
import { cutShort, endedEarly, modelFailure, outOfSteps, refused, SessionLost, usedUp } from '../external/failures.js';
import { priceFor } from '../external/model.js';
import type { Recorder } from '../external/recorder.js';
import type { AgentSpec } from '../external/types.js';
import { claudeCode } from './info.js';
import { loginOf } from './login.js';
import type { Block, ModelUsage, Output, Reply, Result, StreamEvent } from './protocol.js';
import { claudeFolder } from './settings.js';

const { title } = claudeCode;
const FILE_WRITERS = ['Write', 'Edit', 'NotebookEdit'];

export class ClaudeEvents {
  readonly ended = deferred<TurnOutcome>();
  private price: Price | undefined;
  private hasSession = false;
  /** Set while the subscription is used up. */
  private limit: { resetsAt?: number } | undefined;
  private reply: { id: string; tokens: ClaudeUsage; stopReason?: string } | undefined;
  /** The replies before this one that ran into the output limit. Claude Code asks for the rest, and returns only that. */
  private beginning = '';
  private readonly counted = new Set<string>();

  constructor(
    private readonly recorder: Recorder,
    private readonly spec: AgentSpec,
  ) {}

  receive(output: Output): void {
    const isSubagents = Boolean(output.parent_tool_use_id);
    switch (output.type) {
      case 'system':
        if (!isSubagents) this.system(output);
        break;
      case 'stream_event':
        if (!isSubagents) this.stream(output.event);
        break;
      case 'assistant':
        this.wholeMessage(output.message, isSubagents);
        break;
      case 'user':
        if (Array.isArray(output.message.content)) for (const block of output.message.content) this.toolResult(block);
        break;
      case 'control_response':
        this.recorder.billed(loginOf(output.response?.response?.account));
        break;
      case 'rate_limit_event':
        this.limit = output.rate_limit_info?.status === 'rejected' ? output.rate_limit_info : undefined;
        break;
      case 'result':
        this.finish(output);
        break;
    }
  }

  private system(output: Extract<Output, { type: 'system' }>): void {
    if (output.subtype === 'init') {
      this.hasSession = true;
      this.price = this.priceOf(output.model);
      this.recorder.priced(this.price);
      const home = { agent: 'claude-code' as const, folder: claudeFolder(this.spec.env) };
      this.recorder.session({ id: output.session_id, home });
    } else if (output.subtype === 'status' && output.status === 'requesting') {
      this.nextStep();
    } else if (output.subtype === 'api_retry') {
      this.recorder.restart();
      // It would go on for three minutes. One rejection may be an expired login, which it renews.
      if (output.error_status === 401 && output.attempt > 1) {
        this.ended.resolve(modelFailure(claudeCode, output.error ?? 'HTTP 401', 401));
      }
    }
  }

  private nextStep(): void {
    if (this.recorder.inStep) return;
    const wasCut = this.reply?.stopReason === 'max_tokens' && !this.recorder.called;
    this.beginning = wasCut ? this.beginning + this.recorder.text : '';
    this.reply = undefined;
    this.recorder.beginStep();
  }

  private stream(event: StreamEvent): void {
    if (event.type === 'message_start') {
      this.begin(event.message);
    } else if (event.type === 'content_block_delta') {
      this.recorder.say(event.delta.text ?? '');
      this.recorder.write(event.delta.thinking ?? event.delta.partial_json ?? '');
    } else if (event.type === 'message_delta' && this.reply) {
      const known = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
      Object.assign(this.reply.tokens, Object.fromEntries(known));
      this.reply.stopReason = event.delta.stop_reason;
      this.countStep(this.reply.tokens);
      if (this.reply.stopReason) this.recorder.endStep();
    }
  }

  private begin({ id, usage }: Reply): void {
    this.nextStep();
    if (this.reply) this.recorder.restart();
    this.counted.add(id);
    this.reply = { id, tokens: { ...usage } };
    this.countStep(this.reply.tokens);
  }

  /** It comes once for each block, after the block has streamed. */
  private wholeMessage(message: Reply, isSubagents: boolean): void {
    // Claude Code sends its own errors as replies from a model of this name.
    if (message.model === '<synthetic>') return;
    const wasStreamed = this.counted.has(message.id);
    if (isSubagents) {
      if (!wasStreamed && message.usage) this.recorder.usage.add(priced(message.usage, this.priceOf(message.model)));
      this.counted.add(message.id);
    } else if (!wasStreamed) {
      // After a broken stream it asks again without streaming.
      this.begin(message);
    }
    for (const block of message.content) {
      if (block.type === 'text' && !isSubagents && !this.recorder.text) this.recorder.say(block.text);
      if (block.type !== 'tool_use') continue;
      const path = block.input.file_path ?? block.input.notebook_path;
      if (path && FILE_WRITERS.includes(block.name)) this.recorder.willWrite(block.id, path);
      if (!isSubagents) this.recorder.call(block.id, block.name, block.input);
    }
    if (!isSubagents && !wasStreamed) this.recorder.endStep();
  }

  private toolResult(block: Block): void {
    if (block.type !== 'tool_result') return;
    const { tool_use_id: id, content = '', is_error: isError } = block;
    this.recorder.result(
      id,
      typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'),
      isError,
    );
  }

  private countStep(tokens: ClaudeUsage): void {
    if (tokens.input_tokens || tokens.output_tokens) this.recorder.usage.setStep(priced(tokens, this.price));
  }

  private priceOf(model: string | undefined): Price | undefined {
    return model ? priceFor(model, this.spec.settings, this.spec.config) : this.price;
  }

  private finish(result: Result): void {
    const models = Object.values(result.model_usage_since_last_result ?? {});
    const sum = (key: keyof ModelUsage): number => models.reduce((total, model) => total + model[key], 0);
    const total = countsOfClaude({
      input_tokens: sum('inputTokens'),
      output_tokens: sum('outputTokens'),
      cache_read_input_tokens: sum('cacheReadInputTokens'),
      cache_creation_input_tokens: sum('cacheCreationInputTokens'),
    });
    // It knows its own costs best, unless it has had to guess a price too.
    const cost = this.spec.settings.price || this.price?.estimated ? undefined : sum('costUSD');
    // It guesses the output of a reply that it broke off.
    const estimated = result.terminal_reason === 'aborted_streaming';
    if (total.inputTokens > 0) this.recorder.turnEnded({ ...total, cost, estimated });

    const said = result.result || result.errors?.join(' ') || result.subtype;
    if (this.spec.session && !this.hasSession && result.is_error) this.ended.reject(new SessionLost(said));
    else this.ended.resolve(this.outcomeOf(result, said));
  }

  /** A failed model call comes with the subtype `success`, so that is the last thing to go by. */
  private outcomeOf(result: Result, said: string): TurnOutcome {
    const { subtype, terminal_reason: reason = 'completed' } = result;
    const stopReasons = [result.stop_reason, this.reply?.stopReason];
    if (subtype === 'error_max_turns') return outOfSteps(title);
    if (subtype === 'error_max_budget_usd') {
      return { stopReason: 'cost-budget', diagnostic: `${title} reached its cost limit; raise budget.cost.` };
    }
    if (stopReasons.includes('refusal')) return refused(title);
    if (reason === 'prompt_too_long' || stopReasons.includes('max_tokens')) return cutShort(title);
    if (result.is_error) {
      const failure = modelFailure(claudeCode, said, result.api_error_status);
      // Paid extra usage goes on past the limit, and may then fail for any other reason.
      return this.limit && result.api_error_status === 429 ? usedUp(failure, this.limit.resetsAt) : failure;
    }
    if (reason !== 'completed' || subtype !== 'success') return endedEarly(title, reason);
    const output = this.beginning ? this.beginning + this.recorder.text : this.recorder.text || result.result;
    return { output: output || undefined, structured: result.structured_output };
  }
}

function priced(tokens: ClaudeUsage, price: Price | undefined): TokenCounts {
  const counts = countsOfClaude(tokens);
  return { ...counts, cost: costOf(counts, price), ...(price?.estimated && { estimated: true }) };
}
