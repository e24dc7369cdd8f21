import type * as Responses from 'openai/resources/responses/responses';
import type { ModelConfig } from '../config/schema.js';
import type { InputBlock, Json, Message, ReplyBlock } from '../contract/message.js';
import { openAiCaching, partsOf, withLastMarked } from './caching.js';
import { NO_ADJUSTMENTS } from './corrections/adjustments.js';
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
import { plainOptions } from './output-limit.js';
import { ResponsesReader } from './responses-reply.js';
import { withVendorTools } from './vendor-tools.js';

/** The API refuses a lower limit. */
const MIN_OUTPUT_LIMIT = 16;
const VALID_CALL_ID = /^.{1,64}$/;

/** OpenAI's Responses API, used without state: every request holds the whole history. */
export function responsesFormat(
  config: ModelConfig,
  apiKey: string | undefined,
  preamble: Preamble,
  adjustments = NO_ADJUSTMENTS,
): WireFormat {
  const { url, headers, model, isOpenAi } = openAiAddress(config, apiKey, 'responses');
  const author = `openai-responses/${config.model}`;
  const caching = openAiCaching(config, preamble, adjustments, isOpenAi);
  const { mark, preambleMark } = caching;
  const encodeMessage = once((message) => toFields(toItems(message, author, mark)));
  const encodeMarked = once((message) => toFields(withEndMarked(toItems(message, author, mark), mark)));
  // Unlike chat completions, this API makes a tool strict unless told not to, and so every argument required.
  const tools = preamble.tools.map(
    ({ name, description, parameters }): Responses.FunctionTool => ({
      type: 'function',
      name,
      description,
      parameters,
      strict: false,
    }),
  );
  // Instructions can take no mark, but a developer's message can.
  const system =
    preambleMark && preamble.system
      ? [
          toJson({
            type: 'message',
            role: 'developer',
            content: [{ type: 'input_text', text: preamble.system, ...preambleMark }],
          }),
        ]
      : [];
  const instructions = (system.length === 0 && preamble.system) || undefined;
  const head = `{${toFields({ model, tools: withVendorTools(config, tools), instructions })},"input":[`;
  const options = plainOptions(config);
  const { effort } = config;
  const include = [...new Set(['reasoning.encrypted_content', ...[options.include ?? []].flat()])];
  const tail = toFields({
    store: false,
    ...options,
    ...(!adjustments.has('omit include') && { include }),
    ...(effort && { reasoning: { ...fieldsOf(options.reasoning), effort } }),
    stream: true,
  });
  const sendable = (limit: number | undefined): number | undefined => limit && Math.max(limit, MIN_OUTPUT_LIMIT);

  return {
    url,
    headers,
    reader: ({ outputLimit }) => new ResponsesReader(author, config.price === undefined, sendable(outputLimit)),
    encode(call) {
      const { messages, outputLimit } = call;
      const inheritedEnd = caching.inheritedEnd(call);
      const encoded = withDistinctIds(messages, VALID_CALL_ID).map((message, index) =>
        (index === inheritedEnd ? encodeMarked : encodeMessage)(message),
      );
      const items = [...system, ...encoded.filter(Boolean)];
      return `${head}${items.join(',')}],${outputLimit ? `"max_output_tokens":${sendable(outputLimit)},` : ''}${caching.keyField(call)}${tail}}`;
    },
  };
}

/** The SDK's type wants an id on an assistant's message, but an id makes the server look for a stored item. */
type Item = Responses.ResponseInputItem | { type: 'message'; role: 'assistant'; content: object[]; phase?: Json };

function assistantText(text: string, phase?: Json): Item {
  return { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }], phase };
}

function withEndMarked(items: Item[], mark: object | undefined): object[] {
  const { output, content = [] } = (items.at(-1) ?? {}) as { output?: string; content?: object[] };
  return withLastMarked(
    items,
    output ? { output: [{ type: 'input_text', text: output, ...mark }] } : { content: withLastMarked(content, mark) },
  );
}

function toItems(message: Message, author: string, mark?: object): Item[] {
  switch (message.role) {
    case 'user': {
      const convert = (block: InputBlock): Responses.ResponseInputContent[] => [toInput(block) ?? []].flat();
      const content = mark ? partsOf(message, convert, mark) : message.content.flatMap(convert);
      if (content.length === 0) content.push({ type: 'input_text', text: NOTHING });
      return [{ type: 'message', role: 'user', content }];
    }
    case 'assistant': {
      const items = message.content.flatMap((block) => toItem(block, author) ?? []);
      // Reasoning is refused unless something follows it.
      return (items.at(-1)?.type ?? 'reasoning') === 'reasoning' ? [...items, assistantText(NOTHING)] : items;
    }
    case 'tool': {
      const outputs = message.content.map(
        ({ callId, content }): Item => ({ type: 'function_call_output', call_id: callId, output: content || NOTHING }),
      );
      const content = mediaAfter(message.content);
      return content.length > 0 ? [...outputs, ...toItems({ role: 'user', content }, author)] : outputs;
    }
  }
}

function toInput(block: InputBlock): Responses.ResponseInputContent | undefined {
  if (block.type === 'image') return { type: 'input_image', detail: 'auto', image_url: dataUrl(block) };
  if (block.type === 'document') return { type: 'input_file', filename: PDF_NAME, file_data: dataUrl(block) };
  return block.text ? { type: 'input_text', text: block.text } : undefined;
}

function toItem(block: ReplyBlock, author: string): Item | undefined {
  switch (block.type) {
    case 'text':
      return block.text ? assistantText(block.text, opaqueOf(block, author)?.phase) : undefined;
    case 'reasoning': {
      const item = opaqueOf(block, author);
      return item && ({ type: 'reasoning', ...item } as Responses.ResponseReasoningItem);
    }
    case 'tool-call': {
      const args = parsedArguments(block) ? block.arguments : '{}';
      return { type: 'function_call', call_id: block.id, name: validName(block.name), arguments: args };
    }
  }
}
