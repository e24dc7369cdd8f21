import { unlessAborted } from '../../src/contract/abort.js';
import type { Conversation } from '../../src/contract/conversation.js';
import type { Turn, TurnOutcome } from '../../src/contract/provider.js';
import type { Recipe } from '../../workers/protocol.js';
import { EMPTY_REMINDER, outcomeOfAnswer } from './empty-reply.js';
import type { ThreadServices } from './provider.js';
import { Stretch } from './stretch.js';

/** How often a child may lose its thread while inside a tool, and how often in a row with no step gained. */
const MAX_STRIKES = 3;
const MAX_FRUITLESS_LOSSES = 6;

const CUT_OFF =
  'This call was cut off by a crash or a restart. It may or may not have taken effect; check before you repeat it.';

/**
 * Runs a turn as a series of stretches on threads. Waiting for children, losing a host and resuming after a restart are
 * one mechanism: the loop is put down, and picked up again from the log.
 */
export async function runOnThreads(
  turn: Turn,
  recipe: Recipe,
  services: ThreadServices,
): Promise<TurnOutcome | undefined> {
  let wasCutOff = true;
  let strikes = 0;
  let fruitless = 0;
  while (!turn.signal.aborted) {
    const conversation = await turn.conversation();
    if (conversation.answered) {
      const outcome = outcomeOfAnswer(conversation, recipe.tools);
      if (outcome !== 'ask again') return outcome;
      turn.report({ type: 'reminder', text: EMPTY_REMINDER });
      continue;
    }
    if (wasCutOff) answerUnsafeCalls(turn, recipe, conversation);

    const stretch = new Stretch(turn, recipe, services);
    const end = await stretch.run(conversation, strikes > 0 || fruitless > 1);
    if (stretch.outcome || (end.type === 'answered' && !stretch.endedEmpty)) return stretch.outcome;
    if (end.type === 'repeating') return { stopReason: 'error', diagnostic: end.cause };
    if (end.type === 'crashed') return { stopReason: 'crashed', diagnostic: end.cause };
    if (end.type === 'lost') {
      strikes += Number(end.suspect);
      fruitless = stretch.hasStepped ? 0 : fruitless + 1;
      if (strikes >= MAX_STRIKES || fruitless >= MAX_FRUITLESS_LOSSES)
        return { stopReason: 'crashed', diagnostic: end.cause };
    }
    wasCutOff = end.type !== 'paused';
    // Calls that run in the supervisor outlive the thread, and only those that wait for children free the slot.
    await unlessAborted(stretch.calls('working'), turn.signal);
    await unlessAborted(turn.wait(stretch.calls('waiting')), turn.signal);
    if (turn.signal.aborted) await stretch.commandsEnded();
  }
  return undefined;
}

/** A call that was cut off is run again only if it is `readOnly`. */
function answerUnsafeCalls(turn: Turn, { tools }: Recipe, conversation: Conversation): void {
  for (const { id, name } of conversation.pending) {
    if (!tools.some((tool) => tool.name === name && !tool.readOnly)) continue;
    const result = { callId: id, name, content: CUT_OFF, isError: true };
    turn.report({ type: 'tool-result', result });
    conversation.addResult(result);
  }
}
