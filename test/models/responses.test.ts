import fc from 'fast-check';
import { expect, test } from 'vitest';
import { modelSchema } from '../../src/config/schema.js';
import type { Message } from '../../src/contract/message.js';
import { openAiAddress } from '../../src/models/openai-address.js';
import { history } from './histories.js';
import { connect, sse, user } from './support.js';

const api = 'openai-responses';
const done = (item: object) => ({ type: 'response.output_item.done', item });
const completed = (response = {}) => ({ type: 'response.completed', response });
const said = (text: string) => ({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] });
const call = { type: 'function_call', call_id: 'call_a', name: 'lookup', arguments: '{}' };

test('a request is stateless, its tools are not strict, and its limit is one that the API takes', async () => {
  const { ask, requests } = await connect({ api, options: { include: ['other'] } }, () => 'Hi');
  await ask(undefined, { outputLimit: 3 });
  expect(requests[0].path).toBe('/v1/responses');
  expect(requests[0].body).toMatchObject({
    store: false,
    include: ['reasoning.encrypted_content', 'other'],
    tools: [{ name: 'lookup', strict: false }],
    max_output_tokens: 16,
  });
});

test('finished reasoning and phases go back, and no bare id does', async () => {
  const reasoning = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'whole' };
  const raw = sse(
    { type: 'response.output_item.added', item: { ...reasoning, encrypted_content: 'wh' } },
    done({ ...reasoning, status: 'completed' }),
    done({ type: 'reasoning', id: 'rs_bare', summary: [] }),
    done({ ...said('Looking.'), id: 'msg_1', phase: 'commentary' }),
    done({ ...call, id: 'fc_1' }),
    completed(),
  );
  const { ask, requests } = await connect({ api }, () => ({ raw }));
  const { content } = await ask();
  await ask([user('Hello'), { role: 'assistant', content: JSON.parse(JSON.stringify(content)) }]);
  expect(requests[1].body.input.slice(1)).toEqual([reasoning, { ...said('Looking.'), phase: 'commentary' }, call]);
});

test("any history gives a valid request, which begins a fork's", async () => {
  const { ask, requests } = await connect({ api }, () => 'Fine');
  const holds = async (messages: Message[]) => {
    await ask(messages, { outputLimit: 100 });
    await ask([...messages, user('Fork')]);
    const [parent, fork] = requests.slice(-2);
    const prefix = parent.raw.slice(0, parent.raw.indexOf('],"max_output_tokens"'));
    expect(prefix).toMatch(/"tools".*Be brief.*Last/s);
    expect(fork.raw.slice(0, prefix.length)).toBe(prefix);
    const ids = (wanted: string) => fork.body.input.flatMap(({ type, call_id }) => (type === wanted ? call_id : []));
    expect([...new Set(ids('function_call'))]).toEqual(ids('function_call_output'));
    expect(fork.raw).not.toMatch(/"(text|output|name)":""|"type":"reasoning"|"id":/);
  };
  await fc.assert(fc.asyncProperty(history, holds), { seed: 3, numRuns: 50 });
});

test.each([
  ['items that come only at the end', [completed({ output: [said('Hi'), call] })]],
  ['calls that come only at the end', [done(said('Hi')), completed({ output: [said('Hi'), call] })]],
  ['a message that is never done', [{ type: 'response.output_text.delta', delta: 'Hi' }, done(call), completed()]],
])('%s are read', async (_, events) => {
  const { ask, streamed } = await connect({ api }, () => ({ raw: sse(...events) }));
  expect((await ask()).content).toMatchObject([{ text: 'Hi' }, { id: 'call_a' }]);
  expect(streamed).toEqual(['Hi']);
});

test('a reply that is called completed, but used its whole limit, was cut', async () => {
  const { ask } = await connect({ api }, () => ({ text: 'la di', usage: { input: 7, output: 16 } }));
  expect((await ask(undefined, { outputLimit: 16 })).finish).toBe('length');
  expect((await ask(undefined, { outputLimit: 17 })).finish).toBe('stop');
});

test.each([
  [{ type: 'error', code: 'rate_limit_exceeded', message: 'Please try again in 2s.' }, 'rate-limit'],
  [{ type: 'error', error: { code: 'context_length_exceeded', message: 'Too much' } }, 'context'],
  [{ type: 'response.failed', response: { error: { code: 'server_error', message: 'Oops' } } }, 'transient'],
  [{ type: 'response.failed', response: {} }, 'transient'],
  [{ type: 'response.incomplete', response: {} }, 'transient'],
  [completed({ status: 'cancelled' }), 'transient'],
])('%j is a failure: %s', async (event, kind) => {
  expect(await (await connect({ api }, () => ({ raw: sse(event) }))).failure()).toMatchObject({ kind });
});

test("an AI SDK package's Responses model gets its phase back, and its effort", async () => {
  const item = { ...said('Looking.'), id: 'msg_1', phase: 'commentary' };
  const raw = sse(
    { type: 'response.output_item.added', output_index: 0, item },
    { type: 'response.output_text.delta', item_id: 'msg_1', delta: 'Looking.' },
    { ...done(item), output_index: 0 },
    completed({ usage: { input_tokens: 5, output_tokens: 2 } }),
  );
  const options = { providerOptions: { openai: { store: false, reasoningEffort: 'low' } } };
  const settings = { api: 'ai-sdk', package: 'ai-sdk-openai-v4', model: 'gpt-5.6', effort: 'high', options };
  const { ask, requests } = await connect(settings, () => ({ raw }));
  const { content } = await ask();
  await ask([user('Hello'), { role: 'assistant', content }, user('And?')]);
  expect(requests[1].body.reasoning.effort).toBe('high');
  expect(requests[1].raw).toContain('"phase":"commentary"');
});

test.each([
  ['', '/openai/v1/responses', 'gpt'],
  ['/openai/', '/openai/v1/responses', 'gpt'],
  ['/openai/v1/', '/openai/v1/responses', 'gpt'],
  ['/openai/responses?api-version=2025-04-01-preview', '/openai/responses?api-version=2025-04-01-preview', 'gpt'],
  ['/openai/deployments/mine/chat/completions?api-version=2024-10-21', '/openai/v1/responses', 'mine'],
])("Azure's address %j is completed", (given, path, model) => {
  const origin = 'https://team.openai.azure.com';
  const address = openAiAddress(modelSchema.parse({ model: 'gpt', baseUrl: origin + given }), 'key', 'responses');
  expect([address.url.href, address.model, address.headers]).toEqual([origin + path, model, { 'api-key': 'key' }]);
});

test('Azure keeps a deployment for chat completions, and takes an Entra token as a bearer', () => {
  const baseUrl = 'https://team.cognitiveservices.azure.com/openai/deployments/mine?api-version=2024-10-21';
  const { url, headers } = openAiAddress(modelSchema.parse({ model: 'gpt', baseUrl }), 'eyJ0', 'chat/completions');
  expect([url.href, headers]).toEqual([baseUrl.replace('?', '/chat/completions?'), { authorization: 'Bearer eyJ0' }]);
});

test('a refusal that is only streamed is a refusal', async () => {
  const raw = sse({ type: 'response.refusal.delta', delta: 'No.' }, completed());
  const { ask } = await connect({ api }, () => ({ raw }));
  expect((await ask()).finish).toBe('refusal');
});

test('a response that is called completed, but whose message is not, broke off', async () => {
  const raw = sse(completed({ output: [{ ...said('Half'), status: 'incomplete' }] }));
  const { ask } = await connect({ api }, () => ({ raw }));
  await expect(ask()).rejects.toMatchObject({ failure: { kind: 'transient', billed: true } });
});

test.each([
  ['invalid_image', 'rejected'],
  ['unsupported_image_media_type', 'rejected'],
  ['flex_unavailable', 'rate-limit'],
  ['server_error', 'transient'],
  ['misalignment_policy_violation', 'refusal'],
])('a response that fails with %s counts as %s', async (code, meaning) => {
  const raw = sse({ type: 'response.failed', response: { error: { code, message: 'No.' } } });
  const { ask } = await connect({ api: 'openai-responses' }, () => ({ raw }));
  expect(
    await ask().then(
      ({ finish }) => finish,
      ({ failure }) => failure.kind,
    ),
  ).toBe(meaning);
});
