// What becomes of the calls that a turn had open when it was stopped.
import type { Conversation } from '../../src/contract/conversation.js';
import type { Json, ToolCall } from '../../src/contract/message.js';
import type { Turn } from '../../src/contract/provider.js';
import { type LoopConfig, mayNeedPerson, mayNotRunTwice } from '../../src/pool/protocol.js';

const CUT_OFF =
  'This call was cut off by a stop, a crash or a restart. It may or may not have taken effect; check before you repeat it.';

type Checkpoint = { notBegun?: string[] } | null | undefined;

/** The checkpoint which says that these calls are sure not to have begun, so that they are run when the turn goes on. */
export function asNotBegun(calls: ToolCall[], config: Pick<LoopConfig, 'tools'>): Json | undefined {
  const notBegun = calls.flatMap((call) => (mayNotRunTwice(call, config) ? call.id : []));
  return notBegun.length > 0 ? { notBegun } : undefined;
}

export function noteNotBegun(turn: Turn, config: LoopConfig, calls: ToolCall[]): void {
  const data = asNotBegun(calls, config);
  if (data) turn.report({ type: 'checkpoint', data });
}

/** A call that may have begun is run again only if it is `readOnly`. Gives a promise if no call may run before that. */
export function answerCutOffCalls(
  turn: Turn,
  config: LoopConfig,
  conversation: Conversation,
): Promise<void> | undefined {
  const notBegun = (turn.checkpoint as Checkpoint)?.notBegun;
  for (const call of conversation.pending) {
    if (!mayNotRunTwice(call, config) || notBegun?.includes(call.id)) continue;
    const result = { callId: call.id, name: call.name, content: CUT_OFF, isError: true };
    turn.report({ type: 'tool-result', result });
    conversation.addResult(result);
  }
  // A step that may need a person keeps its note until it has been consulted on.
  if (!notBegun || turn.signal.aborted || mayNeedPerson(conversation.pending, config)) return undefined;
  // From here on the note would be untrue after a crash.
  turn.report({ type: 'checkpoint', data: null });
  return turn.stored().then(() => void (turn.signal.aborted && noteNotBegun(turn, config, conversation.pending)));
}
