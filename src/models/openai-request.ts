import type * as Chat from 'openai/resources/chat/completions';
import type { ModelConfig } from '../config/schema.js';
import { callsOf, type InputBlock, type Message, type ReplyBlock, textOf } from '../contract/message.js';
import { asksForCacheControl, headOf, openAiCaching, partsOf, withLastMarked } from './caching.js';
import { type Adjustments, NO_ADJUSTMENTS } from './corrections/adjustments.js';
import {
  dataUrl,
  fieldsOf,
  mediaAfter,
  NOTHING,
  once,
  opaqueOf,
  PDF_NAME,
  parsedArguments,
  toFields,
  toJson,
  validName,
  withDistinctIds,
} from './history.js';
import type { Preamble, WireFormat } from './model.js';
import { openAiAddress } from './openai-address.js';
import { OpenAiReader } from './openai-reply.js';
import { plainOptions } from './output-limit.js';
import { withVendorTools } from './vendor-tools.js';

const FILLER = toJson({ role: 'assistant', content: NOTHING });
/** Gemini 3 refuses calls with no signature, and takes this one for those that it did not make. */
const FOREIGN_SIGNATURE = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

/** How one server wants messages written. */
interface Dialect {
  author: string;
  signs: boolean;
  /** Gemini refuses a `file` part, and reads a PDF from an image's address. */
  takesPdfAsImage: boolean;
}

export function openAiFormat(
  config: ModelConfig,
  apiKey: string | undefined,
  preamble: Preamble,
  adjustments = NO_ADJUSTMENTS,
): WireFormat {
  const { url, headers, model, isOpenAi } = openAiAddress(config, apiKey, 'chat/completions');
  const author = `openai-chat/${config.model}`;
  const isGoogle = url.hostname.endsWith('.googleapis.com');
  const dialect: Dialect = {
    author,
    signs: adjustments.has('sign calls') || (isGoogle && /gemini-(?![12])/.test(model)),
    takesPdfAsImage: adjustments.has('send PDFs as images') || isGoogle,
  };
  const caching = openAiCaching(config, preamble, adjustments, isOpenAi);
  const { mark, preambleMark } = caching;
  const encodeMessage = once((message) => toFields(toParams(message, dialect)));
  const encodeMarked = once((message) => toFields(withEndMarked(toParams(message, dialect), mark)));
  const encodeParted = once((message) =>
    toJson({
      role: 'user',
      content: message.role === 'user' && partsOf(message, (block) => [toPart(block, dialect)], mark),
    }),
  );
  const encodeMedia = once((message) => {
    const blocks = message.role === 'tool' ? mediaAfter(message.content) : [];
    return blocks.length > 0 ? toJson({ role: 'user', content: toUserContent(blocks, dialect) }) : '';
  });

  const tools = preamble.tools.map(
    ({ name, description, parameters }): Chat.ChatCompletionTool => ({
      type: 'function',
      function: { name, description, parameters },
    }),
  );
  const head = `{${toFields({ model, tools: withVendorTools(config, tools) })},"messages":[`;
  const system = preamble.system
    ? [
        toJson({
          role: 'system',
          content: preambleMark ? [{ type: 'text', text: preamble.system, ...preambleMark }] : preamble.system,
        }),
      ]
    : [];
  const tail = toFields({ ...toOptions(config, url, adjustments), stream: true });

  // OpenAI's reasoning models refuse the old name, while Ollama and DeepSeek silently ignore the new one.
  const hasNewName = isOpenAi || config.options?.max_completion_tokens || adjustments.has('use max_completion_tokens');
  const limitName = hasNewName ? 'max_completion_tokens' : 'max_tokens';
  // The chat templates of Gemma and Mistral models take a user's message only after an assistant's.
  const alternates = adjustments.has('alternate roles');

  return {
    url,
    headers,
    reader: () => new OpenAiReader(author, config.price === undefined),
    encode(call) {
      const { messages, outputLimit, inherited } = call;
      const inheritedEnd = caching.inheritedEnd(call);
      const parts = [...system];
      for (const [index, message] of withDistinctIds(messages).entries()) {
        if (alternates && index > 0 && message.role === 'user' && messages[index - 1]?.role !== 'assistant') {
          parts.push(FILLER);
        }
        if (message.role !== 'tool' || message.content.length > 0)
          parts.push(
            (index === inheritedEnd
              ? encodeMarked
              : mark && index === inherited && headOf(message)
                ? encodeParted
                : encodeMessage)(message),
          );
        const media = message.role === 'tool' && encodeMedia(message);
        if (media) parts.push(...(alternates ? [FILLER] : []), media);
      }
      return `${head}${parts.join(',')}],${outputLimit ? `"${limitName}":${outputLimit},` : ''}${caching.keyField(call)}${tail}}`;
    },
  };
}

function toOptions(config: ModelConfig, url: URL, adjustments: Adjustments): object {
  const { effort } = config;
  const own = plainOptions(config);
  const options = {
    ...(!adjustments.has('omit stream_options') && { stream_options: { include_usage: true } }),
    ...(asksForCacheControl(config, adjustments) && { cache_control: { type: 'ephemeral' } }),
    ...own,
  };
  if (!effort) return options;
  if (!own.reasoning && !/(^|\.)openrouter\.ai$/.test(url.hostname)) return { ...options, reasoning_effort: effort };
  // OpenRouter takes an effort or a number of tokens, but not both.
  const { max_tokens, enabled, ...kept } = fieldsOf(own.reasoning);
  return { ...options, reasoning_effort: undefined, reasoning: { ...kept, effort } };
}

function toParams(message: Message, dialect: Dialect): Chat.ChatCompletionMessageParam[] {
  switch (message.role) {
    case 'user':
      return [{ role: 'user', content: toUserContent(message.content, dialect) }];
    case 'assistant':
      return [toAssistant(message.content, dialect)];
    case 'tool':
      return message.content.map(({ callId, content }) => ({
        role: 'tool',
        tool_call_id: callId,
        content: content || NOTHING,
      }));
  }
}

/** Plain text where possible, since servers for text-only models may refuse a list of parts. */
function toUserContent(blocks: InputBlock[], dialect: Dialect): string | Chat.ChatCompletionContentPart[] {
  if (blocks.every(({ type }) => type === 'text')) return textOf(blocks, '\n\n') || NOTHING;
  return blocks.map((block) => toPart(block, dialect));
}

function toPart(block: InputBlock, { takesPdfAsImage }: Dialect): Chat.ChatCompletionContentPart {
  if (block.type === 'text') return { type: 'text', text: block.text };
  if (block.type === 'image' || takesPdfAsImage) return { type: 'image_url', image_url: { url: dataUrl(block) } };
  return { type: 'file', file: { filename: PDF_NAME, file_data: dataUrl(block) } };
}

/** Only a part can take a mark, so the last message's text becomes one. */
function withEndMarked(params: Chat.ChatCompletionMessageParam[], mark: object | undefined): object[] {
  const content = params.at(-1)?.content ?? NOTHING;
  const parts: object[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return withLastMarked(params, { content: withLastMarked(parts, mark) });
}

function toAssistant(blocks: ReplyBlock[], { author, signs }: Dialect): Chat.ChatCompletionAssistantMessageParam {
  const calls = callsOf(blocks).map(
    (call, index): Chat.ChatCompletionMessageToolCall => ({
      id: call.id,
      type: 'function',
      // Local servers parse old arguments to fill their chat template, and fail on broken ones.
      function: { name: validName(call.name), arguments: parsedArguments(call) ? call.arguments : '{}' },
      // Of parallel calls, Gemini signs only the first.
      ...(opaqueOf(call, author) ?? (signs && index === 0 && FOREIGN_SIGNATURE)),
    }),
  );
  const reasoning = blocks.find((block) => block.type === 'reasoning');
  const { field, details } = (reasoning && opaqueOf(reasoning, author)) ?? {};
  return {
    role: 'assistant',
    content: textOf(blocks) || (calls.length ? null : NOTHING),
    ...(typeof field === 'string' && { [field]: reasoning?.text }),
    ...(details ? { reasoning_details: details } : {}),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}
