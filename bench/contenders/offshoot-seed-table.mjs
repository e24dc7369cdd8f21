// Stores a scored data job through the real runtime, with a provider that answers at once. One answer in ten is wrong.
import { createRuntime } from '../../dist/src/index.js';
import { spec } from './script.mjs';

const INTENTS = ['refund', 'shipping', 'billing', 'account', 'other'];
const field = (type) => ({ type });
const outputSchema = {
  type: 'object',
  properties: { intent: field('string'), urgency: field('number'), summary: field('string') },
};

const runtime = await createRuntime({ state: spec.state, concurrency: 256, defaultProvider: 'instant' });
runtime.registerProvider({
  name: 'instant',
  capabilities: { outputSchema: true },
  inheritsParentContext: false,
  async start({ descriptor: { index } }) {
    const intent = INTENTS[(index + (index % 10 === 0 ? 1 : 0)) % INTENTS.length];
    return {
      structured: { intent, urgency: index % 7, summary: `The customer asks about order ${(index * 7919) % 100_003}.` },
    };
  },
});
function* tasks() {
  for (let id = 0; id < spec.children; id++) {
    const text = `Ticket ${id}. ${'I ordered a lamp three weeks ago, and have heard nothing since. '.repeat(4)}`;
    yield { prompt: `Classify: ${text}`, input: { id, text, category: INTENTS[id % INTENTS.length] }, outputSchema };
  }
}
const { run } = await runtime.submit(tasks(), { launch: { expect: '{"intent":"{{category}}"}' } });
for await (const { diagnostic } of runtime.resume(run)) if (diagnostic) throw new Error(diagnostic);
await runtime.close();
