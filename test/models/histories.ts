import fc from 'fast-check';
import { Conversation } from '../../src/contract/conversation.js';
import { textBlocks } from '../../src/contract/message.js';

const text = fc.string({ unit: fc.constantFrom('a', ' ', '\ud83c', '\udf31', '\\', 'ud83c', '"', '\0'), maxLength: 4 });
const call = fc.record({
  type: fc.constant('tool-call' as const),
  id: fc.constantFrom('call_0', 'call_1', 'functions.lookup:0'),
  name: fc.constantFrom('lookup', 'no such.tool', ''),
  arguments: fc.constantFrom('{}', '{"a":', '[]', 'null', '{"a":"\\ud83c"}'),
});
const reasoning = fc.record({ type: fc.constant('reasoning' as const), text, opaque: fc.constantFrom(null, 'x', {}) });
const reply = fc.tuple(
  fc.array(reasoning, { maxLength: 1 }),
  text,
  fc.uniqueArray(call, { selector: ({ id }) => id }),
  text,
);
/** Conversations with all that a vendor would refuse. */
export const history = fc.array(fc.oneof(text, reply), { maxLength: 6 }).map((steps) => {
  const conversation = new Conversation();
  for (const step of ['First', ...steps, 'Last']) {
    if (typeof step === 'string') conversation.addInput(textBlocks(step));
    else {
      const [thoughts, said, calls, content] = step;
      conversation.addReply([...thoughts, ...textBlocks(said), ...calls]);
      for (const { id, name } of calls) conversation.addResult({ callId: id, name, content, isError: true });
    }
  }
  return [...conversation.messages];
});
