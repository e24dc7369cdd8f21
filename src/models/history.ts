import type { InputBlock, Json, MediaBlock, Message, ReplyBlock, ToolCall, ToolResult } from '../contract/message.js';
import { isObject as isRecord } from '../util/objects.js';
import { parseObject } from './schema/json-in-text.js';

/** Sent where a vendor refuses an empty message. */
export const NOTHING = '(empty)';

export type JsonObject = { [key: string]: Json };

export const isObject = isRecord as (value: unknown) => value is JsonObject;

export const fieldsOf = (value: unknown): JsonObject => (isObject(value) ? value : {});

export const dataUrl = ({ mediaType, data }: MediaBlock): string => `data:${mediaType};base64,${data}`;

/** OpenAI wants a name with a PDF. */
export const PDF_NAME = 'document.pdf';

/** For servers that take only text from a tool: the content of a user's message that follows the results. */
export const mediaAfter = (results: readonly ToolResult[]): InputBlock[] =>
  results.flatMap(({ name, callId, media }): InputBlock[] =>
    media?.length ? [{ type: 'text', text: `From ${name} (${callId}):` }, ...media] : [],
  );

/** Servers refuse the escape that `JSON.stringify` writes for half a surrogate pair. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;
  return json.replace(/\\\\|\\ud[89a-f][\da-f]{2}/g, (match) => (match.length === 2 ? match : '\ufffd'));
}

export const toFields = (value: object): string => toJson(value).slice(1, -1);

/** Encodes each message once, however many steps and forks send it. */
export function once<T>(encode: (message: Message) => T): (message: Message) => T {
  const encoded = new WeakMap<Message, T>();
  return (message) => {
    let value = encoded.get(message);
    if (value === undefined) {
      value = encode(message);
      encoded.set(message, value);
    }
    return value;
  };
}

export const parsedArguments = (call: ToolCall): JsonObject | undefined =>
  parseObject(call.arguments) as JsonObject | undefined;

/** A model can call a tool by a name that its own vendor then refuses in the history. */
export const validName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';

/** A signature means something only to the model that made it, so it is kept under that model's name. */
export function opaqueOf(block: ReplyBlock, author: string): JsonObject | undefined {
  const own = isObject(block.opaque) ? block.opaque[author] : undefined;
  return isObject(own) ? own : undefined;
}

export function completeCalls(calls: ToolCall[]): ToolCall[] {
  const seen = new Set<string>();
  for (const call of calls) {
    for (let n = seen.size; !call.id || seen.has(call.id); n++) call.id = `call_${n}`;
    seen.add(call.id);
    if (call.arguments.trim() === '') call.arguments = '{}';
  }
  return calls;
}

/** Vendors want ids to be distinct over a whole conversation. The new ones depend only on what comes before them. */
export function withDistinctIds(messages: readonly Message[], valid?: RegExp): Message[] {
  const seen = new Set<string>();
  const renamed = new Map<string, string>();
  const idFor = (id: string): string => renamed.get(id) ?? id;
  return messages.map((message) => {
    if (message.role === 'user') return message;
    if (message.role === 'tool') {
      if (renamed.size === 0) return message;
      return { ...message, content: message.content.map((result) => ({ ...result, callId: idFor(result.callId) })) };
    }
    renamed.clear();
    for (const block of message.content) {
      if (block.type !== 'tool-call') continue;
      let { id } = block;
      for (let n = seen.size; seen.has(id) || valid?.test(id) === false; n++) id = `call_${n}`;
      seen.add(id);
      if (id !== block.id) renamed.set(block.id, id);
    }
    if (renamed.size === 0) return message;
    const content = message.content.map((part) => (part.type === 'tool-call' ? { ...part, id: idFor(part.id) } : part));
    return { ...message, content };
  });
}
