import { expect, test } from 'vitest';
import { stage } from '../support/stage.js';
import type { Subject } from '../support/subjects.js';

export function effort(subject: Subject) {
  const { model: name, low = { reasoning_effort: 'low' } } = subject.effort ?? {};

  test("a task's effort reaches the model, in later turns too", async () => {
    const { runtime, model } = await stage(subject, ['One.', 'Two.'], { provider: { effort: 'high' } });
    const child = await runtime.startContinuable('subject', { prompt: 'First.', model: name, effort: 'low' });
    expect(await child.result).toMatchObject({ stopReason: 'completed' });
    expect(await (await runtime.followup(child.id, 'Second.')).result).toMatchObject({ output: 'Two.' });
    expect(model.requests.map(({ body }) => body)).toMatchObject([low, low]);
    expect(model.requests[1]?.raw).toContain('First.');
  });

  test("a task with no effort has its provider's", async () => {
    const { run, model } = await stage(subject, ['Done.'], { provider: { effort: 'low' }, sandbox: 'full-access' });
    expect(await run({ model: name })).toMatchObject({ stopReason: 'completed' });
    expect(model.requests[0]?.body).toMatchObject(low);
  });
}
