import type { BackendTrouble } from '../../src/contract/backend.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import type { TokenCounts } from '../../src/contract/usage.js';
import { parseObject } from '../../src/models/schema/json-in-text.js';
import { deferred } from '../../src/util/deferred.js';
import { cutShort, endedEarly, modelFailure, refused, withTrouble } from '../external/failures.js';
import type { Recorder } from '../external/recorder.js';
import { dsh } from './info.js';

interface Tokens {
  /** Without what the cache served or stored. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
}

interface Ending {
  kind: string;
  error?: { message: string; code: string; status?: number };
}

interface ToolResultBlock {
  toolCallId: string;
  content: { text?: string }[];
  isError?: boolean;
}

export type SessionEvent =
  | { type: 'step/start' | 'llm/retry' }
  | { type: 'assistant/chunk'; data: { chunk: { type: string; text?: string } } }
  | { type: 'assistant/message'; data: { usage?: Tokens } }
  | { type: 'tool/call'; data: { callId: string; name: string; arguments: string } }
  | { type: 'tool/result'; data: { message: { content: ToolResultBlock[] } } }
  | { type: 'turn/end'; data: { reason: Ending } };

const TROUBLES: Record<string, BackendTrouble['kind']> = {
  QUOTA: 'refusing',
  RATE_LIMIT: 'limited',
  TRANSPORT: 'down',
};
const UNAUTHORISED = ['AUTH', 'MISSING_CREDENTIAL', 'INVALID_CREDENTIAL'];

export class DshEvents {
  readonly ended = deferred<TurnOutcome>();
  private hasStepped = false;

  constructor(private readonly recorder: Recorder) {}

  receiveFromSubagent(event: SessionEvent): void {
    if (event.type === 'assistant/message' && event.data.usage) this.recorder.usage.add(counts(event.data.usage));
  }

  receive(event: SessionEvent): void {
    const { recorder } = this;
    switch (event.type) {
      case 'step/start':
        this.hasStepped = true;
        recorder.beginStep();
        break;
      case 'llm/retry':
        recorder.restart();
        break;
      case 'assistant/chunk':
        if (event.data.chunk.type === 'text-delta') recorder.say(event.data.chunk.text ?? '');
        else if (event.data.chunk.type === 'reasoning-delta') recorder.write(event.data.chunk.text ?? '');
        break;
      case 'assistant/message':
        if (event.data.usage) recorder.usage.setStep(counts(event.data.usage));
        break;
      case 'tool/call': {
        const { callId, name, arguments: args } = event.data;
        const path = ['write', 'edit'].includes(name) && parseObject(args)?.file_path;
        if (typeof path === 'string') recorder.willWrite(callId, path);
        recorder.call(callId, name, args);
        break;
      }
      case 'tool/result':
        for (const { toolCallId, content, isError } of event.data.message.content) {
          recorder.result(toolCallId, content.map(({ text }) => text).join('\n'), isError);
        }
        break;
      case 'turn/end':
        // Resuming a session first closes the turn that a crash left open.
        if (this.hasStepped || event.data.reason.kind !== 'interrupted')
          this.ended.resolve(outcomeOf(event.data.reason));
        break;
    }
  }
}

const counts = ({ inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }: Tokens): TokenCounts => ({
  inputTokens: inputTokens + cacheReadTokens + cacheWriteTokens,
  outputTokens,
  cachedTokens: cacheReadTokens,
  cacheWriteTokens,
});

function outcomeOf({ kind, error }: Ending): TurnOutcome {
  if (kind === 'completed') return {};
  if (kind === 'max-tokens' || error?.code === 'CONTEXT_WINDOW_EXCEEDED') return cutShort(dsh.title);
  if (!error) return endedEarly(dsh.title, kind);
  if (error.code === 'CONTENT_FILTER') return refused(dsh.title);
  const failure = modelFailure(dsh, error.message, UNAUTHORISED.includes(error.code) ? 401 : error.status);
  const trouble = TROUBLES[error.code];
  return trouble ? withTrouble(failure, { kind: trouble }) : failure;
}
