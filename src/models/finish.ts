import { callsOf, type ReplyBlock } from '../contract/message.js';
import type { Reply } from '../contract/model.js';
import type { TokenCounts } from '../contract/usage.js';
import { completeCalls, fieldsOf } from './history.js';
import { ModelError } from './model.js';

type Meaning = Reply['finish'] | 'calls' | 'broken';

/** A good reason must be a whole word: Gemini's `function_call_filter` is not `function_call`. */
const MEANINGS: [Meaning, RegExp][] = [
  ['stop', /^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?)(?![\w-])/i],
  ['calls', /^(tool[_-]calls?|tool_use|function_call)(?![\w-])/i],
  ['window', /^(model_context_window_exceeded|model_length|context_length)/i],
  ['length', /^(length|max_(output_)?tokens)/i],
  [
    'refusal',
    /^(refusal|content[_-]filter|sensitive|guardrail|(image_)?(safety|recitation|prohibited)|blocklist|spii)/i,
  ],
  ['broken', /^(error|abort|pause_turn|malformed|unexpected_tool_call|function_call_filter|network_error)/i],
];

const meaningOf = (reason: string): Meaning | undefined => MEANINGS.find(([, words]) => words.test(reason))?.[0];

export const isGoodFinish = (reason: string): boolean => ['stop', 'calls'].includes(meaningOf(reason) ?? '');

/** A gateway may report a vendor's failure as `stop` or in a vague word, and pass the vendor's own reason beside it. */
export function mostExactReason(translated: string, original: string | null | undefined): string {
  return original && meaningOf(original) && !isGoodFinish(original) ? original : translated;
}

export function refusalReason(details: unknown): string {
  const { category, explanation } = fieldsOf(details);
  return [category, explanation].filter(Boolean).join(': ');
}

/** The reply, unless its finish reason leaves any doubt that the backend ended it on purpose. */
export function toReply(content: ReplyBlock[], reason: string, usage: TokenCounts | undefined, why?: string): Reply {
  const meaning = meaningOf(reason) ?? 'broken';
  const calls = completeCalls(callsOf(content));
  if (meaning === 'broken' || (meaning === 'calls' && calls.length === 0)) {
    const message = `The backend broke off (${reason}${meaning === 'calls' ? ', with no call' : ''}).`;
    throw new ModelError({ kind: 'transient', message, billed: true, usage });
  }
  if (meaning !== 'refusal') return { content, finish: meaning === 'calls' ? 'stop' : meaning, usage };
  return { content, finish: meaning, reason: why || (reason === 'refusal' ? undefined : reason), usage };
}
