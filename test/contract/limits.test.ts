import { expect, it } from 'vitest';
import { call, provider, setUp } from '../support/runtime.js';
import { parts, recite } from '../support/script.js';

const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels);
const deep = JSON.parse(nested(50_000));
const cycle = {};
cycle.self = cycle;

it.each([
  ['context', deep, /64 levels/],
  ['context', cycle, /64 levels/],
  ['input', deep, /64 levels/],
  ['outputSchema', { type: 'object', default: deep }, /64 levels/],
  ['prompt', 'x'.repeat(33 * 2 ** 20), /32 MB/],
  ['history', Array(33).fill({ role: 'user', content: 'x'.repeat(2 ** 20) }), /32 MB/],
])('refuses a task whose %s is past a limit, and names both', async (field, value, limit) => {
  const { runtime } = await setUp(() => 'ok');
  const { code, message } = await runtime.start(undefined, { prompt: 'x', [field]: value }).catch((error) => error);
  expect([code, message]).toEqual(['INVALID_REQUEST', expect.stringMatching(`^${field}: .*${limit.source}`)]);
});

it('refuses a message that is too long', async () => {
  const { runtime } = await setUp(() => 'ok');
  const { childId } = await runtime.startContinuable('spawn', { prompt: 'x' });
  await expect(runtime.followup(childId, 'x'.repeat(33 * 2 ** 20))).rejects.toThrow(/32 MB/);
});

it('tells a model that its structured output is too deep, and lets it try again', async () => {
  const answer = (levels) => call('structured_output', `{"a":${nested(levels)}}`);
  const { run, model } = await setUp(parts({ go: [answer(50_000), answer(63)] }));
  expect(await run({ prompt: 'go', outputSchema: { type: 'object' } })).toMatchObject({
    stopReason: 'completed',
    structured: { a: JSON.parse(nested(63)) },
  });
  expect(model.requests[1].results[0]).toMatch(/64 levels/);
});

it('gives up on a schema whose references would hold the supervisor for ever', async () => {
  const twice = (level) => ({ allOf: Array(2).fill({ $ref: `#/$defs/${level + 1}` }) });
  const $defs = { ...Array.from({ length: 40 }, (_, level) => twice(level)), 40: { type: 'object' } };
  const { run } = await setUp(parts({ go: [call('structured_output'), recite] }));
  const { stopReason } = await run({ prompt: 'go', outputSchema: { type: 'object', $ref: '#/$defs/0', $defs } });
  expect(stopReason).toBe('error');
});

it.each([
  ['structured output', async () => ({ structured: { count: 1n } })],
  ['an artifact', async ({ report }) => report({ type: 'artifact', artifact: { type: 'file', path: 1n } })],
  ['a diagnostic', async () => ({ stopReason: 'error', diagnostic: cycle })],
])('a provider that gives %s which is not JSON gets error, and leaves a whole log', async (_, start) => {
  const { run, runtime } = await setUp(() => 'ok');
  runtime.registerProvider(provider('odd', start, { capabilities: { outputSchema: true } }));
  const { id, stopReason } = await run({ prompt: 'x', provider: 'odd', outputSchema: { type: 'object' } });
  expect(stopReason).toBe('error');
  const log = await runtime.history(id);
  expect(log.map(({ seq }) => seq)).toEqual([...log.keys()]);
});
