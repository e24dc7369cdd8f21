import { inexactIn } from '../util/exact-numbers.js';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type JsonSchema = Record<string, unknown>;

export interface TextBlock {
  type: 'text';
  text: string;
  /** In a reply, what the vendor wants back with the text. */
  opaque?: Json;
}

export interface ImageBlock {
  type: 'image';
  mediaType: string;
  /** Base64. */
  data: string;
}

export interface DocumentBlock {
  type: 'document';
  mediaType: 'application/pdf';
  /** Base64. */
  data: string;
}

export type MediaBlock = ImageBlock | DocumentBlock;

export interface ReasoningBlock {
  type: 'reasoning';
  text: string;
  /** What the vendor wants back untouched, such as a signature. */
  opaque?: Json;
}

export interface ToolCall {
  type: 'tool-call';
  /** Unique within its step. */
  id: string;
  name: string;
  /** As the model wrote them, so possibly not JSON. */
  arguments: string;
  opaque?: Json;
}

export interface ToolOutput {
  content: string;
  isError?: boolean;
  /** The sandbox, the policy or a protection refused the call. */
  denied?: true;
  /** The path that the call was to read, if that was denied or cannot be decoded. */
  unread?: string;
  /** Images and PDFs that the model is shown with the text. A model that refuses them gets a note instead. */
  media?: MediaBlock[];
}

export interface ToolResult extends ToolOutput {
  callId: string;
  name: string;
}

export type InputBlock = TextBlock | MediaBlock;
export type ReplyBlock = TextBlock | ReasoningBlock | ToolCall;

/** How much of a prompt its siblings begin with too: this many blocks, and of the last only `chars`, if it is text. */
export interface SharedHead {
  blocks: number;
  chars?: number;
}

/** A `tool` message follows the reply that made the calls, and holds their results in the order of the calls. */
export type Message =
  | { role: 'user'; content: InputBlock[]; shared?: SharedHead }
  | { role: 'assistant'; content: ReplyBlock[] }
  | { role: 'tool'; content: ToolResult[] };

export const isMedia = (block: object): block is MediaBlock => 'mediaType' in block;

export const textBlocks = (text: string): TextBlock[] => [{ type: 'text', text }];

export function textOf(content: readonly (InputBlock | ReplyBlock)[], separator = ''): string {
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).join(separator);
}

export const callsOf = (content: readonly ReplyBlock[]): ToolCall[] =>
  content.filter((block) => block.type === 'tool-call');

/** Throws in words that a model can act on. */
export function argumentsOf(call: ToolCall): Record<string, unknown> {
  let json = call.arguments.trim() || '{}';
  let value: unknown;
  try {
    value = JSON.parse(json);
    // Some gateways encode the arguments twice.
    if (typeof value === 'string' && value.trimStart().startsWith('{')) [json, value] = [value, JSON.parse(value)];
  } catch (error) {
    throw new Error(`The arguments are not valid JSON (${(error as Error).message}). Call the tool again.`);
  }
  const inexact = inexactIn(json);
  if (inexact) throw new Error(`In the arguments, ${inexact}.`);
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new Error('The arguments must be one JSON object. Call the tool again.');
}
