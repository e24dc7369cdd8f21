import type * as Sdk from '@ai-sdk/provider';
import type { ModelConfig } from '../config/schema.js';
import { type InputBlock, isMedia, type Json, type Message, type ReplyBlock } from '../contract/message.js';
import type { Reply } from '../contract/model.js';
import { callOptions } from './ai-sdk-options.js';
import { loadModel, type SdkModel } from './ai-sdk-package.js';
import { surchargesOf } from './anthropic-usage.js';
import { partsOf, withLastMarked } from './caching.js';
import {
  CUT_SHORT,
  classified,
  MAX_REPLY_CHARS,
  networkFailure,
  type Progress,
  responseFailure,
  streamFailure,
  TOO_LARGE,
  withProgress,
} from './failure.js';
import { mostExactReason, refusalReason, toReply } from './finish.js';
import {
  fieldsOf,
  mediaAfter,
  NOTHING,
  opaqueOf,
  parsedArguments,
  toJson,
  validName,
  withDistinctIds,
} from './history.js';
import { type Model, type ModelCall, ModelError, type Preamble, type WireFailure } from './model.js';
import { searchesIn, withVendorTools } from './vendor-tools.js';

/** Any model that has an AI SDK provider, driven through the provider interface and not the SDK itself. */
export async function aiSdkModel(config: ModelConfig, apiKey: string | undefined, preamble: Preamble): Promise<Model> {
  const model = await loadModel(config, apiKey);
  const author = `ai-sdk/${config.model}`;
  // Claude caches nothing unless it is told where. A user who has said so in the options may need all four breakpoints.
  const isMarked =
    /(^|\.)anthropic\b/.test(model.provider) && !JSON.stringify(config.options ?? {}).includes('cacheControl');
  const mark = isMarked ? { providerOptions: { anthropic: { cacheControl: { type: 'ephemeral' } } } } : undefined;
  const system: Sdk.LanguageModelV3Prompt = preamble.system
    ? [{ role: 'system', content: preamble.system, ...mark }]
    : [];
  const tools = preamble.tools.map(
    ({ name, description, parameters }) => ({ type: 'function', name, description, inputSchema: parameters }) as const,
  );

  return async (call) => {
    const progress = { hasEvents: false, hasContent: false };
    try {
      const messages = withDistinctIds(call.messages).flatMap((message, index, { length }) => {
        const sent = withMedia(message).map((each) =>
          toMessage(each, author, model, index === call.inherited ? mark : undefined),
        );
        return index === length - 1 || index === call.inherited - 1 ? withLastMarked(sent, mark) : sent;
      });
      const { stream } = await model.doStream({
        ...callOptions(config, model, call.outputLimit),
        prompt: JSON.parse(toJson([...system, ...messages])),
        tools: withVendorTools(config, tools),
        abortSignal: call.signal,
      });
      return await readReply(stream, call, author, progress);
    } catch (error) {
      call.signal.throwIfAborted();
      throw new ModelError(withProgress(toFailure(error, config), progress));
    }
  };
}

function withMedia(message: Message): Message[] {
  const content = message.role === 'tool' ? mediaAfter(message.content) : [];
  return content.length > 0 ? [message, { role: 'user', content }] : [message];
}

function toMessage(message: Message, author: string, model: SdkModel, headMark?: object): Sdk.LanguageModelV3Message {
  if (message.role === 'tool') {
    const content = message.content.map(
      ({ callId, name, content, isError }): Sdk.LanguageModelV3ToolResultPart => ({
        type: 'tool-result',
        toolCallId: callId,
        toolName: validName(name),
        output: { type: isError ? 'error-text' : 'text', value: content || NOTHING },
      }),
    );
    return { role: 'tool', content };
  }
  const convert = (block: InputBlock | ReplyBlock): Part[] => [toPart(block, author, model) ?? []].flat();
  const content =
    message.role === 'user' && headMark ? partsOf(message, convert, headMark) : message.content.flatMap(convert);
  if (content.every(({ type }) => type === 'reasoning')) content.push({ type: 'text', text: NOTHING });
  return { role: message.role, content } as Sdk.LanguageModelV3Message;
}

type Part = Extract<Sdk.LanguageModelV3Message, { role: 'assistant' }>['content'][number];

function toPart(block: InputBlock | ReplyBlock, author: string, model: SdkModel): Part | undefined {
  if (isMedia(block)) {
    const data = model.specificationVersion === 'v3' ? block.data : { type: 'data', data: block.data };
    return { type: 'file', mediaType: block.mediaType, data } as Part;
  }
  const providerOptions = opaqueOf(block, author) as Sdk.SharedV3ProviderOptions | undefined;
  if (block.type === 'text') return block.text.trim() ? { type: 'text', text: block.text, providerOptions } : undefined;
  if (block.type === 'reasoning') return providerOptions && { type: 'reasoning', text: block.text, providerOptions };
  const input = parsedArguments(block) ?? {};
  return { type: 'tool-call', toolCallId: block.id, toolName: validName(block.name), input, providerOptions };
}

async function readReply(
  stream: ReadableStream<Sdk.LanguageModelV3StreamPart>,
  call: ModelCall,
  author: string,
  progress: Progress,
): Promise<Reply> {
  const content: ReplyBlock[] = [];
  const opaque = (metadata: object = {}): Json => ({ [author]: metadata as Json });
  const streamedCalls = new Set<string>();
  const vendorCalls: string[] = [];
  let written = '';
  call.onBegin?.(() => ({
    written,
    reasonsUnseen: content.some((block) => block.type === 'reasoning' && !block.text),
  }));
  for await (const part of stream) {
    const last = content.at(-1);
    if ('delta' in part) written += part.delta;
    // Some packages give a call only once it is whole.
    else if (part.type === 'tool-call' && !streamedCalls.has(part.toolCallId)) written += part.input;
    else if (part.type === 'tool-input-start') streamedCalls.add(part.id);
    if (written.length > MAX_REPLY_CHARS) throw new ModelError(TOO_LARGE);
    call.onData?.();
    progress.hasEvents ||= part.type !== 'stream-start' && part.type !== 'error';
    progress.hasContent ||= /^(text|reasoning|tool)-/.test(part.type);
    switch (part.type) {
      case 'text-delta':
        if (last?.type === 'text' && !last.opaque) last.text += part.delta;
        else content.push({ type: 'text', text: part.delta });
        call.onText(part.delta);
        break;
      case 'text-end':
        if (last?.type === 'text' && part.providerMetadata) last.opaque = opaque(part.providerMetadata);
        break;
      case 'reasoning-start':
        content.push({ type: 'reasoning', text: '', opaque: opaque(part.providerMetadata) });
        break;
      case 'reasoning-delta':
      case 'reasoning-end': {
        const block = content.findLast((known) => known.type === 'reasoning');
        if (block && 'delta' in part) block.text += part.delta;
        if (block && part.providerMetadata) block.opaque = opaque(part.providerMetadata);
        break;
      }
      case 'tool-call': {
        const { toolCallId: id, toolName: name, input, providerMetadata, providerExecuted } = part;
        if (providerExecuted) vendorCalls.push(name);
        else content.push({ type: 'tool-call', id, name, arguments: input, opaque: opaque(providerMetadata) });
        break;
      }
      case 'error':
        throw part.error instanceof Error ? part.error : new ModelError(streamFailure(part.error));
      case 'finish': {
        const { unified, raw } = part.finishReason;
        const why = refusalReason(fieldsOf(part.providerMetadata?.anthropic).stopDetails);
        if (unified === 'other' && !raw) throw new ModelError(CUT_SHORT);
        return toReply(
          content,
          unified === 'other' ? `${raw}` : mostExactReason(unified, raw),
          toCounts(part, vendorCalls),
          why,
        );
      }
    }
  }
  throw new ModelError(CUT_SHORT);
}

function toCounts(
  { usage, providerMetadata = {} }: Sdk.LanguageModelV3StreamPart & { type: 'finish' },
  vendorCalls: string[],
): Reply['usage'] {
  const { inputTokens: input, outputTokens: output } = usage;
  const serviceTier = Object.values(providerMetadata).find((each) => each?.serviceTier)?.serviceTier;
  if (!input.total && !output.total) return undefined;
  return {
    inputTokens: input.total ?? 0,
    outputTokens: output.total ?? 0,
    cachedTokens: input.cacheRead ?? 0,
    cacheWriteTokens: input.cacheWrite ?? 0,
    ...(typeof serviceTier === 'string' && { serviceTier }),
    ...searchesIn(vendorCalls),
    ...surchargesOf(fieldsOf(providerMetadata.anthropic?.usage)),
  };
}

function toFailure(error: unknown, config: ModelConfig): WireFailure {
  if (error instanceof ModelError) return error.failure;
  if (!(error instanceof Error)) return streamFailure(error);
  const { statusCode = 0, responseHeaders = {}, responseBody, url } = error as Partial<Sdk.APICallError>;
  if (statusCode >= 300) return responseFailure(statusCode, responseHeaders, responseBody || error.message);
  if (/LoadAPIKey|LoadSetting|NoSuchModel/.test(error.name)) {
    return { kind: 'unavailable', message: `${error.message} In Offshoot, name the key's variable in apiKeyEnv.` };
  }
  let root = error;
  while (root.cause instanceof Error) root = root.cause;
  if (root instanceof ModelError) return root.failure;
  if ('code' in root)
    return networkFailure(root as Error, url ? new URL(url).origin : 'the model', config.stallTimeout);
  // A package checks an effort against its own list, and only the cause says that this is what it refused.
  if (/Invalid(Argument|Prompt)|Unsupported/.test(error.name)) return classified(400, root.message, error.message);
  return { kind: 'transient', message: error.message };
}
