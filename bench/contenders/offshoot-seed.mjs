// Fills a store through the real runtime, with a provider that answers at once.
import { createRuntime } from '../../dist/src/index.js';
import { answerOf, promptOf } from '../workload.mjs';
import { spec } from './script.mjs';

const runtime = await createRuntime({ state: spec.state, concurrency: 256, defaultProvider: 'instant' });
runtime.registerProvider({
  name: 'instant',
  capabilities: {},
  inheritsParentContext: false,
  async start({ report }) {
    report({ type: 'step' });
    report({ type: 'text', text: answerOf(0) });
    report({ type: 'usage', inputTokens: 100, outputTokens: 100 });
  },
});
const tasks = Array.from({ length: spec.children }, (_, id) => ({ prompt: promptOf('child', id) }));
for await (const { diagnostic } of runtime.fanOut(tasks)) if (diagnostic) throw new Error(diagnostic);
await runtime.close();
