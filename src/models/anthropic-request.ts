import type * as Anthropic from '@anthropic-ai/sdk/resources/messages';
import type { ModelConfig } from '../config/schema.js';
import type { InputBlock, MediaBlock, Message, ReplyBlock, ToolResult } from '../contract/message.js';
import { AnthropicReader } from './anthropic-reply.js';
import { thinkingFor } from './anthropic-thinking.js';
import { headOf, partsOf, withLastMarked } from './caching.js';
import { traitsOf } from './claude.js';
import { configuredHeaders } from './headers.js';
import {
  fieldsOf,
  isObject,
  NOTHING,
  once,
  opaqueOf,
  parsedArguments,
  toFields,
  toJson,
  validName,
  withDistinctIds,
} from './history.js';
import type { ModelCall, Preamble } from './model.js';
import { endpoint, type WireFormat } from './model.js';
import { plainOptions } from './output-limit.js';
import { withVendorTools } from './vendor-tools.js';

const BREAKPOINT = { cache_control: { type: 'ephemeral' } } as const;
const MARKED_END = `,${toFields(BREAKPOINT)}}]}`;

export const anthropicAddress = (
  config: ModelConfig,
  apiKey: string | undefined,
): Pick<WireFormat, 'url' | 'headers'> => ({
  url: endpoint(
    config.baseUrl ?? 'https://api.anthropic.com',
    (path) => `${path.replace(/\/v1(\/messages)?$/, '')}/v1/messages`,
  ),
  headers: { 'anthropic-version': '2023-06-01', ...(apiKey && { 'x-api-key': apiKey }), ...configuredHeaders(config) },
});

export function anthropicFormat(config: ModelConfig, apiKey: string | undefined, preamble: Preamble): WireFormat {
  const author = `anthropic/${config.model}`;
  const encodeMessage = once((message) => toJson(toParam(message, author)));
  const encodeParted = (message: Message): string => toJson(toParam(message, author, true));
  const head = `{${toFields({ model: config.model, ...toPreamble(config, preamble) })},"messages":[`;
  const { thinking, output_config, ...options } = plainOptions(config);
  const tail = toFields({ ...options, stream: true });
  const own = { thinking: isObject(thinking) ? thinking : undefined, effort: fieldsOf(output_config).effort };

  function toLimits(max_tokens = traitsOf(config.model).outputLimit): object {
    const { thinking, effort } = thinkingFor(config.model, config.effort, max_tokens, own);
    return {
      max_tokens,
      thinking,
      output_config: effort || output_config ? { ...fieldsOf(output_config), effort } : undefined,
    };
  }

  return {
    ...anthropicAddress(config, apiKey),
    reader: () => new AnthropicReader(author),
    encode(call) {
      const marked = breakpoints(call);
      const messages = withDistinctIds(call.messages, /^[\w-]+$/).map((message, index) => {
        const json = encodeMessage(message);
        if (index === call.messages.length - 1 && headOf(message)) return encodeParted(message);
        return marked.includes(index) ? json.slice(0, -'}]}'.length) + MARKED_END : json;
      });
      return `${head}${messages.join(',')}],${toFields(toLimits(call.outputLimit))},${tail}}`;
    },
  };
}

/**
 * With the preamble's, these are the four that a request may have: the end, for the next step to find; the end of the
 * last request, since the vendor looks back only twenty blocks; and the end of what a fork shares with its siblings.
 */
function breakpoints({ messages, inherited }: ModelCall): number[] {
  // A child's first request has no last one, and marks where it parts from its siblings instead.
  if (headOf(messages.at(-1))) return [inherited - 1];
  return [messages.length - 1, messages.findLastIndex(({ role }) => role === 'assistant') - 1, inherited - 1];
}

function toPreamble(
  config: ModelConfig,
  { system, tools }: Preamble,
): Pick<Anthropic.MessageCreateParams, 'tools' | 'system'> {
  const params = tools.map(
    ({ name, description, parameters }, index): Anthropic.Tool => ({
      name,
      description,
      input_schema: parameters as Anthropic.Tool.InputSchema,
      ...(!system && index === tools.length - 1 && BREAKPOINT),
    }),
  );
  return {
    tools: withVendorTools(config, params),
    system: system ? [{ type: 'text', text: system, ...BREAKPOINT }] : undefined,
  };
}

function toParam(message: Message, author: string, isMarked = false): Anthropic.MessageParam {
  const convert = (block: InputBlock | ReplyBlock): Anthropic.ContentBlockParam[] =>
    [toBlock(block, author) ?? []].flat();
  const mark = isMarked ? BREAKPOINT : undefined;
  const content =
    message.role === 'tool'
      ? message.content.map(toResult)
      : message.role === 'user'
        ? withLastMarked(partsOf(message, convert, mark), mark)
        : message.content.flatMap(convert);
  // A message may be neither empty nor end in thinking, which also leaves a block that can take a breakpoint.
  if (content.at(-1)?.type.endsWith('thinking') ?? true) content.push({ type: 'text', text: NOTHING });
  return { role: message.role === 'assistant' ? 'assistant' : 'user', content };
}

function toResult({ callId, content, isError, media }: ToolResult): Anthropic.ContentBlockParam {
  const text = content.trim() ? content : NOTHING;
  const shown = media ? [{ type: 'text' as const, text }, ...media.map(toMedia)] : text;
  return { type: 'tool_result', tool_use_id: callId, content: shown, ...(isError && { is_error: true }) };
}

const toMedia = ({ type, mediaType, data }: MediaBlock): Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam =>
  ({ type, source: { type: 'base64', media_type: mediaType, data } }) as Anthropic.ImageBlockParam;

function toBlock(block: InputBlock | ReplyBlock, author: string): Anthropic.ContentBlockParam | undefined {
  switch (block.type) {
    case 'text':
      return block.text.trim() ? { type: 'text', text: block.text } : undefined;
    case 'image':
    case 'document':
      return toMedia(block);
    case 'tool-call':
      return { type: 'tool_use', id: block.id, name: validName(block.name), input: parsedArguments(block) ?? {} };
    case 'reasoning': {
      const { signature, data } = opaqueOf(block, author) ?? {};
      if (typeof data === 'string') return { type: 'redacted_thinking', data };
      return typeof signature === 'string' ? { type: 'thinking', thinking: block.text, signature } : undefined;
    }
  }
}
