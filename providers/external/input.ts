import { type InputBlock, type JsonSchema, type Message, textBlocks } from '../../src/contract/message.js';
import type { Turn } from '../../src/contract/provider.js';
import { objectInProse, objectsIn } from '../../src/models/schema/json-in-text.js';

const CARRY_ON =
  'You were cut off while you worked on the message below, perhaps before you saw it. Carry on with it, and check before you repeat anything that may already have taken effect.';

export async function inputFor(turn: Turn, hasSession: boolean): Promise<InputBlock[]> {
  if (hasSession) return turn.resumed ? [...textBlocks(`${CARRY_ON}\n\n`), ...turn.input] : turn.input;
  // An earlier turn was stopped before the model answered, or ran on another provider.
  const { messages } = await turn.conversation();
  const current = messages.findLastIndex(({ role }) => role === 'user');
  const earlier = messages.slice(0, Math.max(0, current)).flatMap(asQuotedInput);
  return earlier.length > 0
    ? [...earlier, ...textBlocks('\n\nThe message to answer now:\n'), ...turn.input]
    : turn.input;
}

function asQuotedInput(message: Message): InputBlock[] {
  if (message.role === 'tool') return [];
  const content = message.content.flatMap((block) => (block.type === 'text' || 'mediaType' in block ? block : []));
  const heading = message.role === 'user' ? 'An earlier message to you:' : 'You said:';
  return content.length > 0 ? [...textBlocks(`\n\n${heading}\n`), ...content] : [];
}

export const askForJson = (schema: JsonSchema): InputBlock[] =>
  textBlocks(
    `\n\nYour last message must be one JSON object, and nothing else, that fits this JSON Schema:\n${JSON.stringify(schema)}`,
  );

/** The one object in an answer. An agent that was asked for JSON in its prompt often puts it inside a sentence. */
export function jsonIn(answer: string): unknown {
  const [first = objectInProse(answer), second] = objectsIn(answer);
  return second ? undefined : first;
}
