import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { call, collect, never, openRuntime, provider, setUp } from '../../support/runtime.js';
import { calls, eventually, parts } from '../../support/script.js';

const outputSchema = { type: 'object', properties: { score: { type: 'integer' } }, required: ['score'] };
const answer = (args) => call('structured_output', args);
const fence = (body) => `\`\`\`json\n${body}\n\`\`\``;

async function outcomeOf(steps, schema = outputSchema) {
  const { run, model, runtime } = await setUp(parts({ x: steps }));
  const result = await run({ prompt: 'x', outputSchema: schema });
  return { ...result, requests: model.requests, log: await runtime.history(result.id) };
}

describe('a structured output with one reading', () => {
  it.each([
    ['JSON Schema', outputSchema],
    ['zod', z.object({ score: z.int() })],
  ])('is repaired under %s, and stored so', async (_, schema) => {
    const { structured, requests, log } = await outcomeOf([answer({ score: '4' })], schema);
    expect([structured, requests.length]).toEqual([{ score: 4 }, 1]);
    expect(log.find(({ type }) => type === 'structured').value).toEqual({ score: 4 });
  });

  it('may be encoded twice', async () => {
    expect((await outcomeOf([answer(JSON.stringify('{"score":4}'))])).structured).toEqual({ score: 4 });
  });

  it('is left alone if zod takes it as it is', async () => {
    const schema = z.object({ score: z.preprocess((sent) => (sent === '' ? -1 : sent), z.number().optional()) });
    expect((await outcomeOf([answer({ score: '' })], schema)).structured).toEqual({ score: -1 });
  });
});

describe('a final answer in text', () => {
  it.each([
    '{"score": 4}',
    `Here:\n${fence('{"score": "4"}')}`,
    '{"name":"structured_output","arguments":{"score":4}}',
  ])('is accepted with no further call: %j', async (text) => {
    const expected = { stopReason: 'completed', structured: { score: 4 }, usage: { steps: 1 } };
    expect(await outcomeOf([text])).toMatchObject(expected);
  });

  it('is accepted from any provider', async () => {
    const runtime = await openRuntime();
    runtime.registerProvider(
      provider('own', async () => ({ output: fence('{"score":4}') }), { capabilities: { outputSchema: true } }),
    );
    const { result } = await runtime.start('own', { prompt: 'x', outputSchema });
    expect((await result).structured).toEqual({ score: 4 });
  });

  it.each([
    [`${fence('{"score":1}')}\nor\n${fence('{"score":2}')}`, 'more than one JSON object'],
    ['{"score": 4', 'not valid JSON'],
  ])('is asked for again if it is %j', async (text, problem) => {
    const { structured, requests } = await outcomeOf([text, '{"score":3}']);
    expect([structured, requests[1].prompt]).toEqual([{ score: 3 }, expect.stringContaining(problem)]);
  });

  it('that does not match has its field named in the reminder and the diagnostic', async () => {
    const { stopReason, diagnostic, requests } = await outcomeOf(['{"score": "high"}']);
    expect([stopReason, requests.length]).toEqual(['error', 3]);
    for (const text of [requests[1].prompt, diagnostic]) expect(text).toContain('score: must be integer');
  });
});

describe('invalid calls', () => {
  it.each([
    ['the same one', () => answer({ remark: 'fine' }), 3, /same invalid.*score: is required/],
    ['different ones', ({ step }) => answer({ score: `about ${step}` }), 6, /6 times.*score: must be integer/],
    ['broken JSON', () => answer('{"score": '), 3, /not valid JSON/],
    ['one, and then words', ({ step }) => (step === 0 ? answer({}) : 'I give up.'), 4, /score: is required/],
  ])('end the child: %s', async (_, step, paid, cause) => {
    const { stopReason, diagnostic, requests } = await outcomeOf([step]);
    expect([stopReason, requests.length, diagnostic]).toEqual(['error', paid, expect.stringMatching(cause)]);
  });

  it('in one step count once', async () => {
    const many = calls(...Array(8).fill({ name: 'structured_output', args: {} }));
    expect((await outcomeOf([many, answer({ score: 1 })])).structured).toEqual({ score: 1 });
  });

  it('are still counted after a resume', async () => {
    let asked = 0;
    const { runtime, model, config } = await setUp(() => (++asked === 3 ? never : answer({})));
    await runtime.start(undefined, { prompt: 'x', outputSchema });
    await eventually(() => expect(model.requests).toHaveLength(3));
    await runtime.suspend();
    const [{ stopReason }] = await collect((await openRuntime(config)).resume());
    expect([stopReason, model.requests.length]).toEqual(['error', 4]);
  });

  it('are counted anew in each turn', async () => {
    const { runtime } = await setUp(({ step }) => answer(step % 3 === 2 ? { score: step } : {}));
    const { childId, result } = await runtime.startContinuable('spawn', { prompt: 'x', outputSchema });
    await result;
    expect((await (await runtime.followup(childId, 'again')).result).structured).toEqual({ score: 5 });
  });
});
