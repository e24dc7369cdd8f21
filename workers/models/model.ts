import type { Message } from '../../src/contract/message.js';
import type { ModelFailure, Reply } from '../../src/contract/model.js';
import type { ToolDefinition } from '../../src/contract/tool.js';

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
  /** Absent where nothing asks for a limit. */
  outputLimit: number | undefined;
  signal: AbortSignal;
  onText(text: string): void;
}

/** Makes one streamed request, with no retry. It rejects with a `ModelError`, or with anything once aborted. */
export type Model = (call: ModelCall) => Promise<Reply>;

export class ModelError extends Error {
  constructor(readonly failure: ModelFailure) {
    super(failure.message);
  }
}

/** For APIs that need a limit, and for reservations, where the model's config gives none. */
export const DEFAULT_OUTPUT_LIMIT = 8192;
