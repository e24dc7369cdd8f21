import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TestClock } from '../../support/clock.js';
import { stage, stall } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function budgets(subject: Subject) {
  // The model falls silent one step after the cap, so a child that is stopped any later never ends.
  const loop = (steps: number, input: number) => (folders: { cwd: string }) =>
    Array.from({ length: steps }, (_, step) => ({
      text: `Step ${step + 1}.`,
      calls: [subject.read(join(folders.cwd, 'notes.txt'))],
      usage: { input, output: 10 },
    }));

  test('max-steps, within one step', async () => {
    const { run } = await stage(subject, loop(3, 100));
    const result = await run({ budget: { maxSteps: 2 } });
    expect(result).toMatchObject({ stopReason: 'max-steps', output: 'Step 2.', usage: { steps: 2 } });
  });

  test.each([
    ['token-budget', { tokens: 12_000 }],
    ['cost-budget', { cost: 12 }],
  ])('%s, within one step', async (stopReason, budget) => {
    const { run } = await stage(subject, loop(3, 7000));
    const result = await run({ budget });
    expect(result).toMatchObject({ stopReason, output: expect.stringMatching(/^Step [123]\.$/) });
    expect(result.usage.inputTokens).toBeGreaterThanOrEqual(7000);
  });

  test('timeout, with the text so far, and the model call closed', async () => {
    const clock = new TestClock();
    const { run, model, streamed } = await stage(subject, [stall('So far')], { clock });
    // However long the agent takes to start, the deadline falls after its first words.
    void streamed('So far').then(() => clock.advance(280_000));
    const result = await run({ budget: { timeout: '280s' } });
    expect(result).toMatchObject({ stopReason: 'timeout', output: 'So far', usage: { steps: 1, estimated: true } });
    await model.requests[0]?.closed;
  });
}
