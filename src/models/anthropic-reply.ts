import type * as Anthropic from '@anthropic-ai/sdk/resources/messages';
import type { ErrorResponse } from '@anthropic-ai/sdk/resources/shared';
import { callsOf, type ReplyBlock } from '../contract/message.js';
import type { Reply } from '../contract/model.js';
import { type TokenCounts, tokensOf } from '../contract/usage.js';
import { type ClaudeUsage, countsOfClaude } from './anthropic-usage.js';
import { streamFailure } from './failure.js';
import { refusalReason, toReply } from './finish.js';
import { isObject } from './history.js';
import { ModelError, type PartialReply, type ReplyReader, writtenIn } from './model.js';

export class AnthropicReader implements ReplyReader {
  done = false;
  hasContent = false;
  private readonly blocks = new Map<number, ReplyBlock>();
  /** What a call began with, which counts unless its arguments are then streamed. */
  private readonly inputs = new Map<ReplyBlock, string>();
  private readonly usage: ClaudeUsage = {};
  private reason: string | undefined;
  private details: Anthropic.RefusalStopDetails | null | undefined;

  constructor(private readonly author: string) {}

  read(data: string): string {
    if (data === '[DONE]') return '';
    const event: Anthropic.RawMessageStreamEvent | ErrorResponse = JSON.parse(data);
    switch (event.type) {
      case 'content_block_delta':
        return this.extend(this.blocks.get(event.index), event.delta);
      case 'content_block_start':
        this.hasContent = true;
        return this.begin(event.index, event.content_block);
      case 'message_start':
        this.count(event.message.usage);
        break;
      case 'message_delta':
        this.count(event.usage);
        this.reason = event.delta.stop_reason ?? this.reason;
        this.details = event.delta.stop_details ?? this.details;
        break;
      case 'message_stop':
        this.done = true;
        break;
      case 'error':
        throw new ModelError(streamFailure(event.error ?? data));
      default:
        // llama.cpp sends an error bare, under a type of its own.
        if (/error$/.test(event.type)) throw new ModelError(streamFailure(event));
    }
    return '';
  }

  soFar(): PartialReply {
    const blocks = [...this.blocks.values()];
    const reasonsUnseen = blocks.some((block) => block.type === 'reasoning' && !block.text);
    return { written: writtenIn(blocks), reasonsUnseen, counts: this.counts() };
  }

  reply(): Reply | undefined {
    if (!this.reason) return undefined;
    const content = [...this.blocks.values()].filter((block) => block.type !== 'text' || block.text);
    for (const call of callsOf(content)) call.arguments ||= this.inputs.get(call) ?? '';
    return toReply(content, this.reason, this.counts(), refusalReason(this.details));
  }

  private begin(index: number, block: Anthropic.ContentBlock): string {
    switch (block.type) {
      case 'text':
        this.blocks.set(index, { type: 'text', text: block.text ?? '' });
        return block.text ?? '';
      case 'thinking': {
        const opaque = { [this.author]: { signature: block.signature ?? '' } };
        this.blocks.set(index, { type: 'reasoning', text: block.thinking ?? '', opaque });
        break;
      }
      case 'redacted_thinking':
        this.blocks.set(index, { type: 'reasoning', text: '', opaque: { [this.author]: { data: block.data } } });
        break;
      case 'tool_use': {
        const call: ReplyBlock = { type: 'tool-call', id: block.id, name: block.name ?? '', arguments: '' };
        this.blocks.set(index, call);
        if (isObject(block.input)) this.inputs.set(call, JSON.stringify(block.input));
      }
    }
    return '';
  }

  private extend(block: ReplyBlock | undefined, delta: Anthropic.RawContentBlockDelta): string {
    if (delta.type === 'text_delta' && block?.type === 'text') {
      block.text += delta.text;
      return delta.text;
    }
    if (delta.type === 'input_json_delta' && block?.type === 'tool-call') block.arguments += delta.partial_json;
    if (delta.type === 'thinking_delta' && block?.type === 'reasoning') block.text += delta.thinking;
    if (delta.type === 'signature_delta' && block?.type === 'reasoning') {
      block.opaque = { [this.author]: { signature: delta.signature } };
    }
    return '';
  }

  /** Each figure is a total so far, and may be left out of a later event. */
  private count(usage: object | undefined): void {
    for (const [name, value] of Object.entries(usage ?? {})) if (value) Object.assign(this.usage, { [name]: value });
  }

  private counts(): TokenCounts | undefined {
    const counts = countsOfClaude(this.usage);
    return tokensOf(counts) > 0 ? counts : undefined;
  }
}
