import type * as Responses from 'openai/resources/responses/responses';
import { callsOf, type Json, type ReplyBlock } from '../contract/message.js';
import type { Reply } from '../contract/model.js';
import type { TokenCounts } from '../contract/usage.js';
import { streamFailure } from './failure.js';
import { toReply } from './finish.js';
import { ModelError, type PartialReply, type ReplyReader, writtenIn } from './model.js';
import { costIn, type ReportedCost } from './reported-cost.js';
import { searchesIn } from './vendor-tools.js';

/** Servers send an error's fields in the event itself, as the specification says, or under `error`. */
type Event = Responses.ResponseStreamEvent & { error?: Json };
type Usage = Responses.ResponseUsage & ReportedCost;

export class ResponsesReader implements ReplyReader {
  done = false;
  hasContent = false;
  private readonly content: ReplyBlock[] = [];
  private readonly vendorCalls: string[] = [];
  private text = '';
  /** The reasoning or the arguments of an item that is not yet done. */
  private unfinished = '';
  private reasoning: 'shown' | 'unseen' | undefined;
  private refused = false;
  private ending: { reason: string; usage: TokenCounts | undefined } | undefined;

  constructor(
    private readonly author: string,
    private readonly takesCost: boolean,
    private readonly outputLimit: number | undefined,
  ) {}

  read(data: string): string {
    if (data === '[DONE]') return '';
    const event: Event = JSON.parse(data);
    if (event.error || event.type === 'error') throw new ModelError(streamFailure(event.error ?? event));
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        this.hasContent = true;
        this.refused ||= event.type === 'response.refusal.delta';
        this.text += event.delta;
        return event.delta;
      case 'response.reasoning_text.delta':
      case 'response.reasoning_summary_text.delta':
      case 'response.function_call_arguments.delta':
        this.hasContent = true;
        if (event.type === 'response.reasoning_text.delta') this.reasoning = 'shown';
        this.unfinished += event.delta;
        return '';
      case 'response.output_item.added':
        this.hasContent = true;
        if (event.item?.type === 'reasoning') this.reasoning ??= 'unseen';
        return '';
      case 'response.output_item.done':
        return this.add(event.item);
      case 'response.completed':
        return this.end(event.response, 'completed');
      case 'response.incomplete':
        return this.end(event.response, 'incomplete');
      case 'response.failed':
        return this.end(event.response, 'failed');
      default:
        return '';
    }
  }

  soFar(): PartialReply {
    const written = writtenIn(this.content) + this.text + this.unfinished;
    return { written, reasonsUnseen: this.reasoning === 'unseen', counts: this.ending?.usage };
  }

  reply(): Reply | undefined {
    if (!this.ending) return undefined;
    const content = [...this.content];
    // Ollama never says that a message is done if a call follows it.
    const firstCall = content.findIndex(({ type }) => type === 'tool-call');
    if (this.text) content.splice(firstCall < 0 ? content.length : firstCall, 0, { type: 'text', text: this.text });
    return toReply(content, this.refused ? 'refusal' : this.ending.reason, this.ending.usage);
  }

  private add(item: Responses.ResponseOutputItem): string {
    this.hasContent = true;
    this.unfinished = '';
    if (item.type === 'function_call') {
      this.content.push({
        type: 'tool-call',
        id: item.call_id,
        name: item.name ?? '',
        arguments: item.arguments ?? '',
      });
    } else if (item.type === 'reasoning') this.content.push(this.toReasoning(item));
    else if (item.type.endsWith('_call')) this.vendorCalls.push(item.type);
    if (item.type !== 'message') return '';

    const parts = item.content ?? [];
    const streamed = this.text;
    const text = parts.map((part) => (part.type === 'refusal' ? part.refusal : part.text)).join('') || streamed;
    this.refused ||= parts.some(({ type }) => type === 'refusal');
    this.text = '';
    const { phase } = item;
    if (text) this.content.push({ type: 'text', text, ...(phase && { opaque: { [this.author]: { phase } } }) });
    return streamed ? '' : text;
  }

  private toReasoning(item: Responses.ResponseReasoningItem): ReplyBlock {
    const { id, summary = [], encrypted_content } = item;
    const content = item.content?.length ? item.content : undefined;
    const text = (content ?? summary).map((part) => part.text).join('\n\n');
    // With nothing but its id, the item would be looked for on a server that has not stored it.
    if (!encrypted_content && !content) return { type: 'reasoning', text };
    const kept = { id, summary, ...(content && { content }), ...(encrypted_content && { encrypted_content }) };
    return { type: 'reasoning', text, opaque: { [this.author]: kept as unknown as Json } };
  }

  private end(response: Responses.Response, implied: Responses.ResponseStatus): string {
    const { output, error, incomplete_details } = response;
    const usage = this.counts(response.usage, response.service_tier);
    if (error) throw new ModelError({ ...streamFailure(error), ...(usage && { usage, billed: true }) });
    const isUnfinished = output?.some((item) => item.type === 'message' && item.status === 'incomplete');
    const status = implied !== 'completed' ? implied : isUnfinished ? 'incomplete' : (response.status ?? implied);
    // llama.cpp and Ollama call a reply completed even when the limit cut it.
    const isAtLimit = implied === 'completed' && (usage?.outputTokens ?? 0) >= (this.outputLimit ?? Infinity);
    this.ending = { reason: isAtLimit ? 'max_output_tokens' : (incomplete_details?.reason ?? status), usage };
    this.done = true;
    // Some gateways send the items only here. A call that was missed would leave its preamble as the answer.
    const lacksCalls = callsOf(this.content).length === 0;
    const missed = output?.filter(({ type }) => this.content.length === 0 || (lacksCalls && type === 'function_call'));
    return (missed ?? []).map((item) => this.add(item)).join('');
  }

  private counts(usage: Usage | undefined, serviceTier: string | null | undefined): TokenCounts | undefined {
    if (!usage?.input_tokens && !usage?.output_tokens) return undefined;
    return {
      inputTokens: usage.input_tokens || 0,
      outputTokens: usage.output_tokens || 0,
      cachedTokens: usage.input_tokens_details?.cached_tokens || 0,
      cacheWriteTokens: usage.input_tokens_details?.cache_write_tokens || 0,
      ...(serviceTier && { serviceTier }),
      ...(this.takesCost && costIn(usage)),
      ...searchesIn(this.vendorCalls),
    };
  }
}
