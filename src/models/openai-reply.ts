import type { ChatCompletionChunk } from 'openai/resources/chat/completions';
import type { CompletionUsage } from 'openai/resources/completions';
import type { Json, ReplyBlock, ToolCall } from '../contract/message.js';
import type { Reply } from '../contract/model.js';
import type { TokenCounts } from '../contract/usage.js';
import { streamFailure } from './failure.js';
import { isGoodFinish, mostExactReason, toReply } from './finish.js';
import type { JsonObject } from './history.js';
import { ModelError, type PartialReply, type ReplyReader, writtenIn } from './model.js';
import { costIn, type ReportedCost } from './reported-cost.js';

// OpenAI's types, with what compatible servers add to them.
type CallDelta = Partial<ChatCompletionChunk.Choice.Delta.ToolCall> & { extra_content?: Json };
type Usage = CompletionUsage & { prompt_cache_hit_tokens?: number } & ReportedCost;

interface Delta extends Pick<ChatCompletionChunk.Choice.Delta, 'refusal'> {
  content?: string | { text?: string }[] | null;
  tool_calls?: CallDelta[] | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  reasoning_details?: JsonObject[] | null;
}

interface Chunk {
  choices?: { delta?: Delta; finish_reason?: string | null; native_finish_reason?: string | null; error?: Json }[];
  usage?: Usage | null;
  service_tier?: string | null;
  error?: Json;
}

export class OpenAiReader implements ReplyReader {
  done = false;
  private text = '';
  private reasoning = '';
  /** Reasoning goes back in the field that it came in. */
  private reasoningField: string | null = null;
  private readonly details: JsonObject[] = [];
  private readonly calls: { index: number | undefined; call: ToolCall }[] = [];
  private refused = false;
  private reason: string | undefined;
  private usage: Usage | undefined;
  private serviceTier: string | undefined;

  constructor(
    private readonly author: string,
    private readonly takesCost: boolean,
  ) {}

  get hasContent(): boolean {
    return Boolean(this.text || this.reasoning || this.details.length || this.calls.length);
  }

  read(data: string): string {
    if (data === '[DONE]') {
      this.done = true;
      return '';
    }
    const chunk: Chunk = JSON.parse(data);
    const choice = chunk.choices?.[0];
    const error = chunk.error ?? choice?.error;
    if (error) throw new ModelError(streamFailure(error));
    if (chunk.usage) this.usage = chunk.usage;
    if (chunk.service_tier) this.serviceTier = chunk.service_tier;
    const reason = choice?.finish_reason;
    // Some servers follow the true reason with a `stop`.
    if (reason && (!this.reason || isGoodFinish(this.reason))) {
      this.reason = mostExactReason(reason, choice.native_finish_reason);
    }
    const text = choice?.delta ? this.readDelta(choice.delta) : '';
    this.text += text;
    return text;
  }

  soFar(): PartialReply {
    const { text, reasoning, details, calls } = this;
    const reasoned = reasoning || details.reduce((all, detail) => all + (detail.text ?? ''), '');
    const written = text + reasoned + writtenIn(calls.map(({ call }) => call));
    const reasonsUnseen = details.some(({ type }) => type !== 'reasoning.text');
    return { written, reasonsUnseen, counts: this.counts() };
  }

  reply(): Reply | undefined {
    if (!this.reason) return undefined;
    const { text, reasoning, reasoningField: field, details } = this;
    const content: ReplyBlock[] = [];
    if (field || details.length > 0) {
      const opaque = { [this.author]: { field, details: details.length ? details : null } };
      content.push({ type: 'reasoning', text: reasoning, opaque });
    }
    if (text) content.push({ type: 'text', text });
    content.push(...this.calls.map(({ call }) => call));
    return toReply(content, this.refused ? 'refusal' : this.reason, this.counts());
  }

  private readDelta(delta: Delta): string {
    const { content, refusal, reasoning_content, reasoning } = delta;
    // DeepSeek wants its field back even where it was empty.
    if (typeof reasoning_content === 'string') this.reasoningField ??= 'reasoning_content';
    else if (reasoning) this.reasoningField = 'reasoning';
    this.reasoning += reasoning_content || reasoning || '';
    if (delta.reasoning_details) for (const detail of delta.reasoning_details) this.readDetail(detail);
    if (delta.tool_calls) for (const call of delta.tool_calls) this.readCall(call);
    if (refusal) this.refused = true;

    return Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : content || refusal || '';
  }

  /** OpenRouter streams a signed block in pieces, and wants it back whole. */
  private readDetail(detail: JsonObject): void {
    const last = this.details.at(-1);
    const key = detail.type === 'reasoning.text' ? 'text' : detail.type === 'reasoning.summary' && 'summary';
    if (!key || !last || last.type !== detail.type || last.index !== detail.index || last.signature) {
      this.details.push(detail);
      return;
    }
    last[key] = `${last[key] ?? ''}${detail[key] ?? ''}`;
    if (detail.signature) last.signature = detail.signature;
  }

  private readCall({ index, id, function: part, extra_content }: CallDelta): void {
    let call = this.calls.findLast((known) => known.index === index)?.call;
    // Gemini and Ollama have given every call the same index or none, so a new name can begin one too.
    if (!call || (part?.name && call.name && (id ? id !== call.id : index === undefined))) {
      call = { type: 'tool-call', id: '', name: '', arguments: '' };
      this.calls.push({ index, call });
    }
    const args: unknown = part?.arguments ?? '';
    call.id ||= id ?? '';
    call.name ||= part?.name ?? '';
    call.arguments += typeof args === 'string' ? args : JSON.stringify(args);
    if (extra_content) call.opaque = { [this.author]: { extra_content } };
  }

  private counts(): TokenCounts | undefined {
    const { usage } = this;
    if (!usage?.prompt_tokens && !usage?.completion_tokens) return undefined;
    const inputTokens = usage.prompt_tokens || 0;
    const details = usage.prompt_tokens_details;
    return {
      inputTokens,
      // Gemini and xAI count reasoning in the total only.
      outputTokens: Math.max(usage.completion_tokens || 0, (usage.total_tokens || 0) - inputTokens),
      cachedTokens: details?.cached_tokens || usage.prompt_cache_hit_tokens || 0,
      cacheWriteTokens: details?.cache_write_tokens || 0,
      ...(this.serviceTier && { serviceTier: this.serviceTier }),
      ...(this.takesCost && costIn(usage)),
    };
  }
}
