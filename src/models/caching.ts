// What each vendor must be sent so that it caches what siblings share.
import { createHash } from 'node:crypto';
import type { ModelConfig } from '../config/schema.js';
import type { InputBlock, Message } from '../contract/message.js';
import type { Adjustments } from './corrections/adjustments.js';
import { estimateText } from './estimate.js';
import { once } from './history.js';
import type { ModelCall, Preamble } from './model.js';
import { splitAt } from './shared-head.js';

const MIN_CACHED_TOKENS = 1024;

type UserMessage = Extract<Message, { role: 'user' }>;

export const headOf = (message: Message | undefined): InputBlock[] | undefined =>
  message?.role === 'user' && message.shared ? splitAt(message.content, message.shared)[0] : undefined;

export const withLastMarked = <Part extends object>(parts: Part[], mark: object | undefined): Part[] =>
  mark ? parts.map((part, index) => (index === parts.length - 1 ? { ...part, ...mark } : part)) : parts;

/** A message in a vendor's parts, cut where it leaves its siblings', and with `mark` on the part before that. */
export function partsOf<Part extends object>(
  { content, shared }: UserMessage,
  convert: (block: InputBlock) => Part[],
  mark: object | undefined,
): Part[] {
  if (!shared) return content.flatMap(convert);
  const [head, rest] = splitAt(content, shared);
  return [...withLastMarked(head.flatMap(convert), mark), ...rest.flatMap(convert)];
}

export interface OpenAiCaching {
  /** For a part that ends a shared prefix, if the model goes by such marks. */
  mark: object | undefined;
  /** The same, if the system prompt and the tools are long enough to be cached by themselves. */
  preambleMark: object | undefined;
  /** The place of the last message that a fork shares with its siblings and that can take the mark. */
  inheritedEnd(call: ModelCall): number;
  /** The field that routes requests which begin alike to one cache, with its comma. */
  keyField(call: ModelCall): string;
}

/** For both of OpenAI's APIs. `isOpenAi` says that the server is OpenAI's or Azure's own. */
export function openAiCaching(
  config: ModelConfig,
  preamble: Preamble,
  adjustments: Adjustments,
  isOpenAi: boolean,
): OpenAiCaching {
  const { model, options = {} } = config;
  const mark = markFor(config, adjustments);
  const start = JSON.stringify(preamble);
  const sendsKey =
    (isOpenAi || /^(openai\/)?(gpt-\d|o\d)/.test(model)) &&
    !('prompt_cache_key' in options) &&
    !adjustments.has('omit prompt_cache_key');
  const keyOf = (head: unknown): string =>
    `"prompt_cache_key":"${createHash('sha256').update(start).update(JSON.stringify(head)).digest('hex').slice(0, 32)}",`;
  const plainKey = keyOf([]);
  const keyFor = once((message) => (headOf(message) ? keyOf(headOf(message)) : plainKey));
  return {
    mark,
    preambleMark: estimateText(start) >= MIN_CACHED_TOKENS ? mark : undefined,
    inheritedEnd: ({ messages, inherited }) =>
      mark ? messages.findLastIndex(({ role }, index) => index < inherited && role !== 'assistant') : -1,
    keyField: ({ messages: [first] }) => (sendsKey && first ? keyFor(first) : ''),
  };
}

export const asksForCacheControl = ({ model }: ModelConfig, adjustments: Adjustments): boolean =>
  // Under this name, as OpenRouter gives it, Claude is cached only on request.
  /^~?anthropic\//.test(model) && !adjustments.has('omit cache_control');

function markFor(config: ModelConfig, adjustments: Adjustments): object | undefined {
  if (config.api === 'openai-chat' && asksForCacheControl(config, adjustments))
    return { cache_control: config.options?.cache_control ?? { type: 'ephemeral' } };
  // Earlier models cache any prefix by themselves, and refuse the field.
  const takesBreakpoints = /^(openai\/)?gpt-(5\.([6-9]|\d\d)|[6-9])/.test(config.model);
  return takesBreakpoints && !adjustments.has('omit prompt_cache_breakpoint')
    ? { prompt_cache_breakpoint: { mode: 'explicit' } }
    : undefined;
}
