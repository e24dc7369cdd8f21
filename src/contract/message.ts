export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
export type JsonSchema = Record<string, unknown>;

export interface TextBlock {
  type: 'text';
  text: string;
}

export interface ImageBlock {
  type: 'image';
  mediaType: string;
  /** Base64. */
  data: string;
}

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
}

export interface ToolResult extends ToolOutput {
  callId: string;
  name: string;
}

export type InputBlock = TextBlock | ImageBlock;
export type ReplyBlock = TextBlock | ReasoningBlock | ToolCall;

/** A `tool` message follows the reply that made the calls, and holds their results in the order of the calls. */
export type Message =
  | { role: 'user'; content: InputBlock[] }
  | { role: 'assistant'; content: ReplyBlock[] }
  | { role: 'tool'; content: ToolResult[] };

export const textBlocks = (text: string): TextBlock[] => [{ type: 'text', text }];

export function textOf(content: readonly (InputBlock | ReplyBlock)[], separator = ''): string {
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).join(separator);
}

export const callsOf = (content: readonly ReplyBlock[]): ToolCall[] =>
  content.filter((block) => block.type === 'tool-call');
