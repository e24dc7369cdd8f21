import fc from 'fast-check';
import { expect, test } from 'vitest';
import { textBlocks, textOf } from '../../../src/contract/message.js';
import { beginsWith, commonHead, placeOf, splitAt } from '../../../src/models/shared-head.js';
import { cachingVendor } from '../../support/prompt-cache.js';
import { call, collect, setUp } from '../../support/runtime.js';

const HEAD = 'Sort the ticket by these rules.\n'.repeat(1250);
const rows = (count, task) =>
  Array.from({ length: count }, (_, index) => task(`Ticket ${index}: it is broken.`, index));
const VENDORS = [
  { api: 'anthropic', model: 'claude-sonnet-5' },
  { api: 'openai-responses', model: 'gpt-5.6' },
  { api: 'openai-chat', model: 'gpt-5.6' },
  { api: 'openai-chat', model: 'anthropic/claude-sonnet-5' },
];

test.each(VENDORS)('200 tasks at once with a shared head cost at most a fifth on %j', async (settings) => {
  const { script, bill } = cachingVendor();
  const price = { input: 1, output: 5, cachedInput: 0.1 };
  const { runtime } = await setUp(script, { model: { ...settings, price }, concurrency: 200 });
  const results = await collect(runtime.fanOut(rows(200, (row) => ({ prompt: HEAD + row }))));
  expect(results.filter(({ stopReason }) => stopReason === 'completed')).toHaveLength(200);
  expect(bill.paid / bill.uncached).toBeLessThan(0.12);
  const { usage } = await runtime.status();
  expect(usage.saved).toBeCloseTo((usage.cachedTokens * 0.9) / 1e6);
});

const SHARED = {
  'a persona': (prompt) => ({ prompt, persona: HEAD }),
  'a history': (prompt) => ({
    prompt,
    history: [
      { role: 'user', content: HEAD },
      { role: 'assistant', content: 'Read.' },
    ],
  }),
  'a history, a persona and a head': (row) => ({ ...SHARED['a history'](HEAD + row), persona: HEAD }),
  'two heads in turn': (row, index) => ({ prompt: `${index % 2} ${HEAD}${row}` }),
};

test.each(VENDORS)('siblings of two steps share whatever they begin with on %j', async (settings) => {
  const answer = ({ results }) => (results.length > 0 ? { text: 'ok' } : call('glob', { pattern: '*' }));
  let vendor;
  const { runtime } = await setUp((request) => vendor.script(request), { model: settings });
  for (const [name, task] of Object.entries(SHARED)) {
    vendor = cachingVendor(answer);
    const results = await collect(runtime.fanOut(rows(20, task)));
    expect(results.map(({ output }) => output)).toEqual(rows(20, () => 'ok'));
    expect(vendor.bill.paid / vendor.bill.uncached, name).toBeLessThan(0.25);
  }
});

test('a first child that hangs keeps the others for only a part of their time', async () => {
  const { runtime, model } = await setUp(() => (model.requests.length === 1 ? new Promise(() => {}) : 'ok'), {
    model: VENDORS[0],
  });
  const results = await collect(runtime.fanOut(rows(3, (row) => ({ prompt: HEAD + row, budget: { timeout: '6s' } }))));
  expect(results.map(({ stopReason }) => stopReason).sort()).toEqual(['completed', 'completed', 'timeout']);
});

test('a server that refuses the fields for caching is asked without them', async () => {
  const refuses = ({ raw }) => {
    const [field] = /prompt_cache_\w+/.exec(raw) ?? [];
    return field ? { status: 400, error: `Unknown parameter: '${field}'.` } : 'ok';
  };
  const { run } = await setUp(refuses, { model: VENDORS[1] });
  expect((await run({ prompt: 'a', persona: HEAD })).output).toBe('ok');
});

test('a prompt that is cut at a common head is still the same text, in whole characters', () => {
  const text = fc.array(fc.constantFrom('a', ' ', '\n', '😀', '😁')).map((parts) => parts.join(''));
  const property = fc.property(text, text, text, (start, one, other) => {
    const [a, b] = [textBlocks(start + one), textBlocks(start + other)];
    const head = commonHead(a, b);
    const parts = splitAt(a, placeOf(head)).flat();
    expect([beginsWith(a, head), beginsWith(b, head), textOf(parts)]).toEqual([true, true, start + one]);
    expect(parts.every((part) => part.text.isWellFormed())).toBe(true);
  });
  fc.assert(property, { seed: 21 });
});
