// A backend of your own reports what it does. Budgets, the store and stop reasons come with no more work.
import { setTimeout as sleep } from 'node:timers/promises';
import { createRuntime } from 'offshoot';

const runtime = await createRuntime();
runtime.registerProvider({
  name: 'countdown',
  capabilities: {},
  inheritsParentContext: false,
  async start({ prompt, report, signal }) {
    for (let left = Number(prompt); left >= 0; left--) {
      report({ type: 'step' });
      await sleep(10, undefined, { signal });
      report({ type: 'text', text: left > 0 ? `${left}…` : 'Liftoff' });
      report({ type: 'usage', inputTokens: 10, outputTokens: 1 });
    }
  },
});

for (const prompt of ['3', '10']) {
  const child = await runtime.start('countdown', { prompt, budget: { maxSteps: 5 } });
  const { stopReason, output } = await child.result;
  console.log(`${stopReason}: ${output}`);
}
await runtime.close();
