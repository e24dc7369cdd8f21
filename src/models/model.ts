import type { Refusal } from '../contract/batch.js';
import type { Message, ReplyBlock } from '../contract/message.js';
import type { ModelFailure, Reply } from '../contract/model.js';
import type { ToolDefinition } from '../contract/tool.js';
import type { TokenCounts } from '../contract/usage.js';
import { textIn } from './density.js';

/** What every request of a child begins with. Many children share one, and so one `Model`. */
export interface Preamble {
  system: string;
  tools: readonly ToolDefinition[];
}

export interface ModelCall {
  /** A message is never changed, so its encoding can be kept by its identity. */
  messages: readonly Message[];
  /** How many of the messages a fork shares with its parent. */
  inherited: number;
  /** Sent as it is. Absent where nothing asks for a limit. */
  outputLimit: number | undefined;
  signal: AbortSignal;
  onText(text: string): void;
  /** Is given the way to look at the reply before it is whole. */
  onBegin?(soFar: () => PartialReply): void;
  /** More of the reply may have come. */
  onData?(): void;
  /** Takes the request's body, which is then not sent. It settles only if the vendor has refused that very body. */
  sendInBatch?(body: string): Promise<Refusal>;
}

export interface PartialReply {
  /** Its text, its reasoning and its calls, run together. */
  written: string;
  /** The model has begun to reason, and shows none of that, or only a summary. */
  reasonsUnseen: boolean;
  /** What the backend has counted so far. */
  counts?: TokenCounts;
}

/** Makes one streamed request, with no retry. It rejects with a `ModelError`, or with anything once aborted. */
export type Model = (call: ModelCall) => Promise<Reply>;

export type Fault =
  | 'blocked'
  | 'tool-schema'
  | 'bound-reasoning'
  | 'stale-reasoning'
  | 'unsigned-call'
  | 'effort-level'
  | 'any-effort'
  | 'limit-name'
  | 'role-order'
  | 'pdf-part'
  | 'many-images'
  | 'optional-field';

export interface Complaint {
  fault: Fault;
  body: string;
}

/** A failure as it came from the wire. Its complaint may hold secrets, and does not leave this folder. */
export interface WireFailure extends ModelFailure {
  complaint?: Complaint;
}

export class ModelError extends Error {
  constructor(readonly failure: WireFailure) {
    super(failure.message);
  }
}

export interface WireFormat {
  url: URL;
  headers: Record<string, string>;
  /** What a fork shares with its parent comes first in the body, so that the vendor's prompt cache hits. */
  encode(call: ModelCall): string;
  reader(call: ModelCall): ReplyReader;
}

export interface ReplyReader {
  /** Gives the text that an event adds. Throws a `ModelError` if the event reports one. */
  read(data: string): string;
  readonly done: boolean;
  /** The model has begun to write, be it text, reasoning or a call. */
  readonly hasContent: boolean;
  soFar(): PartialReply;
  /** Nothing until the backend has said why the reply ends. Throws a `ModelError` if it broke off. */
  reply(): Reply | undefined;
}

/** Keeps the base's query, which some gateways need. */
export function endpoint(base: string, path: (basePath: string) => string): URL {
  const url = new URL(base);
  url.pathname = path(url.pathname.replace(/\/+$/, ''));
  return url;
}

/** With `+` and not `join`, since that copies nothing, and the length is asked for again and again. */
export const writtenIn = (blocks: ReplyBlock[]): string =>
  blocks.reduce((written, block) => written + textIn(block), '');
