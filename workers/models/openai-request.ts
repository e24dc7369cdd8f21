import type * as Chat from 'openai/resources/chat/completions';
import type { ModelConfig } from '../../src/config/schema.js';
import { callsOf, type InputBlock, type Message, type ReplyBlock, textOf } from '../../src/contract/message.js';
import type { Dialect } from './dialect.js';
import {
  dataUrl,
  NOTHING,
  once,
  opaqueOf,
  soundArguments,
  toFields,
  toJson,
  validName,
  withDistinctIds,
} from './history.js';
import type { Preamble } from './model.js';
import { openAiAddress } from './openai-address.js';
import { OpenAiReader } from './openai-reply.js';

const FILLER = toJson({ role: 'assistant', content: NOTHING });

export function openAiDialect(config: ModelConfig, apiKey: string | undefined, preamble: Preamble): Dialect {
  const { url, headers, model, isOpenAi } = openAiAddress(config, apiKey, 'chat/completions');
  const author = `openai-chat/${config.model}`;
  const encodeMessage = once((message) => toFields(toParams(message, author)));

  const tools = preamble.tools.map(
    ({ name, description, parameters }): Chat.ChatCompletionTool => ({
      type: 'function',
      function: { name, description, parameters },
    }),
  );
  const head = `{${toFields({ model, tools: tools.length ? tools : undefined })},"messages":[`;
  const system = preamble.system ? [toJson({ role: 'system', content: preamble.system })] : [];
  const { max_tokens, max_completion_tokens, ...options } = config.options ?? {};
  const tail = toFields({ stream_options: { include_usage: true }, ...options, stream: true });
  const ownLimit = Number(config.maxOutputTokens ?? max_completion_tokens ?? max_tokens ?? Number.POSITIVE_INFINITY);

  // OpenAI's reasoning models refuse the old name, while Ollama and DeepSeek silently ignore the new one.
  let limitName = isOpenAi || max_completion_tokens ? 'max_completion_tokens' : 'max_tokens';
  let alternates = false;

  return {
    url,
    headers,
    reader: () => new OpenAiReader(author, config.price === undefined),
    encode({ messages, outputLimit = ownLimit }) {
      const parts = [...system];
      for (const [index, message] of withDistinctIds(messages).entries()) {
        if (alternates && index > 0 && message.role === 'user' && messages[index - 1]?.role !== 'assistant') {
          parts.push(FILLER);
        }
        if (message.role !== 'tool' || message.content.length > 0) parts.push(encodeMessage(message));
      }
      const limit = Math.min(outputLimit, ownLimit);
      return `${head}${parts.join(',')}],${Number.isFinite(limit) ? `"${limitName}":${limit},` : ''}${tail}}`;
    },
    adapt(complaint) {
      if (/use .max_completion_tokens. instead/i.test(complaint)) limitName = 'max_completion_tokens';
      // The chat templates of Gemma and Mistral models take a user's message only after an assistant's.
      else if (/roles must alternate|role .user. after role .tool./i.test(complaint)) alternates = true;
      else return false;
      return true;
    },
  };
}

function toParams(message: Message, author: string): Chat.ChatCompletionMessageParam[] {
  switch (message.role) {
    case 'user':
      return [{ role: 'user', content: toUserContent(message.content) }];
    case 'assistant':
      return [toAssistant(message.content, author)];
    case 'tool':
      return message.content.map(({ callId, content }) => ({
        role: 'tool',
        tool_call_id: callId,
        content: content || NOTHING,
      }));
  }
}

/** Plain text where possible, since servers for text-only models may refuse a list of parts. */
function toUserContent(blocks: InputBlock[]): string | Chat.ChatCompletionContentPart[] {
  if (blocks.every(({ type }) => type === 'text')) return textOf(blocks, '\n\n') || NOTHING;
  return blocks.map((block) =>
    block.type === 'text'
      ? { type: 'text', text: block.text }
      : { type: 'image_url', image_url: { url: dataUrl(block) } },
  );
}

function toAssistant(blocks: ReplyBlock[], author: string): Chat.ChatCompletionAssistantMessageParam {
  const calls = callsOf(blocks).map(
    (call): Chat.ChatCompletionMessageToolCall => ({
      id: call.id,
      type: 'function',
      // Local servers parse old arguments to fill their chat template, and fail on broken ones.
      function: { name: validName(call.name), arguments: soundArguments(call) ? call.arguments : '{}' },
      ...opaqueOf(call, author),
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
