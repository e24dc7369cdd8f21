import { expect, it } from 'vitest';
import { collect } from '../../support/runtime.js';

/** Text that the scripted model takes as about this many tokens. */
export const filler = (tokens, seed = 0) => `${seed} ${'some words to read '.repeat(tokens / 19)}`;

export const outcomes = (results) =>
  results.map(({ stopReason, output, diagnostic }) => diagnostic ?? `${stopReason}: ${output}`);

/** What every server must do, through every wire format. */
export function mainJob(server, api) {
  it('answers and calls tools, for many more children than it has slots', async () => {
    const { runtime } = await server.setUp(api);
    const prompts = Array.from({ length: 40 }, (_, index) => `Task ${index}${index % 2 ? ' #call' : ''}`);
    const results = await collect(runtime.fanOut(prompts.map((prompt) => ({ prompt }))));
    expect(outcomes(results)).toEqual(
      prompts.map((_, index) => `completed: ${index % 2 ? 'Looked it up.' : 'Good morning.'}`),
    );
    // Four such prompts overfill llama.cpp's cache, and a try that it then cuts off is charged by estimate.
    const history = await runtime.history(results[1].id);
    const counted = { steps: 1, estimated: false, inputTokens: expect.toSatisfy((tokens) => tokens > 1000) };
    expect(history.filter(({ type }) => type === 'reply')).toMatchObject([{ usage: counted }, { usage: counted }]);
    expect(results[1].usage.steps).toBe(2);
    expect(history).toContainEqual(
      expect.objectContaining({
        result: expect.objectContaining({ name: 'lookup', content: 'The colour is green. ' }),
      }),
    );
  });

  it('keeps reasoning out of the answer, and takes it back in the next step', async () => {
    const { runtime, run } = await server.setUp(api, { model: { effort: 'low' } });
    const [thinking, plain] = [await run('#think'), await run('#call')];
    expect(outcomes([thinking])).toEqual(['completed: Looked it up.']);
    const { content } = (await runtime.history(thinking.id)).find(({ type }) => type === 'reply');
    expect(content).toMatchObject([{ type: 'reasoning', text: 'I should look.' }, { name: 'lookup' }]);
    expect(thinking.usage.inputTokens - plain.usage.inputTokens).toBeGreaterThan(0);
  });

  it('gives structured output, by the tool or as text, under a schema as generators write them', async () => {
    const { run } = await server.setUp(api);
    const part = {
      type: 'object',
      properties: { code: { type: 'string', pattern: '[A-Z]+\\-\\d' } },
      required: ['code'],
    };
    const outputSchema = { $ref: '#/$defs/Part', $defs: { Part: part } };
    for (const prompt of ['#structured', '#fenced']) {
      expect(await run(prompt, { outputSchema })).toMatchObject({
        diagnostic: null,
        structured: { code: 'AB-1' },
        usage: { steps: 1 },
      });
    }
  });

  it('does not call a reply completed that its limit cut, and does not add a limit for a roomy cap', async () => {
    const { run } = await server.setUp(api, { model: { maxOutputTokens: 40 } });
    expect(await run('#endless')).toMatchObject({
      stopReason: 'max-tokens',
      diagnostic: expect.stringContaining('maxOutputTokens'),
    });
    const capped = await server.setUp(api, { runBudget: { tokens: 20_000_000 } });
    expect(outcomes([await capped.run('#call')])).toEqual(['completed: Looked it up.']);
  });

  it('never completes a task that is longer than its context', async () => {
    const { run } = await server.setUp(api);
    const [long, short] = await Promise.all([run(filler(60_000)), run('Hello')]);
    expect([long.stopReason, short.stopReason]).toEqual(['max-tokens', 'completed']);
    expect(long.diagnostic).toMatch(/context/);
  });

  it('does not take a cache hit for a cut prompt', async () => {
    const { run } = await server.setUp(api);
    const results = [];
    for (const _ of [1, 2, 3]) results.push(await run(`${filler(1500)} #call`));
    expect(outcomes(results)).toEqual(Array(3).fill('completed: Looked it up.'));
  });
}
