import Anthropic from '@anthropic-ai/sdk';
import OpenAI, { toFile } from 'openai';
import { expect, it } from 'vitest';
import { setUpBatches, startVendor } from '../runtime/batches/support.js';
import { call, collect, tasks } from './runtime.js';

const SCRIPT = ({ prompt }) =>
  ({ expires: { isExpired: true }, fails: { status: 400, error: 'Bad.' }, calls: call('look', { at: 1 }) })[prompt] ??
  'Hello.';
const PROMPTS = ['greets', 'calls', 'expires', 'fails'];
const messagesOf = (content) => [{ role: 'user' as const, content }];
const byId = (lines) => Object.fromEntries(lines.map(({ custom_id, ...rest }) => [custom_id, rest]));

it("serves Anthropic's own SDK", async () => {
  const { model, vendor } = await startVendor(SCRIPT, { isHeld: true });
  const { batches } = new Anthropic({ baseURL: new URL(model.url).origin, apiKey: 'dummy' }).messages;
  const requests = PROMPTS.map((id) => ({
    custom_id: id,
    params: { model: 'mock', max_tokens: 99, messages: messagesOf(id) },
  }));
  const [first, second] = [await batches.create({ requests }), await batches.create({ requests })];
  expect(first).toMatchObject({ processing_status: 'in_progress', request_counts: { processing: 4 } });
  expect(await batches.cancel(second.id)).toMatchObject({ processing_status: 'canceling' });
  vendor.isHeld = false;
  expect((await collect(batches.list({ limit: 1 }))).map(({ id }) => id)).toEqual([second.id, first.id]);
  expect(byId(await collect(await batches.results(first.id)))).toMatchObject({
    greets: { result: { type: 'succeeded', message: { content: [{ text: 'Hello.' }], stop_reason: 'end_turn' } } },
    calls: { result: { message: { content: [{ type: 'tool_use', input: { at: 1 } }] } } },
    expires: { result: { type: 'expired' } },
    fails: { result: { type: 'errored', error: { error: { type: 'invalid_request_error' } } } },
  });
  expect((await batches.retrieve(second.id)).request_counts.canceled).toBe(4);
});

it("serves OpenAI's own SDK", async () => {
  const { model, vendor } = await startVendor(SCRIPT, { isHeld: true });
  const { batches, files } = new OpenAI({ baseURL: model.url, apiKey: 'dummy' });
  const endpoint = '/v1/chat/completions';
  const lines = PROMPTS.map((id) =>
    JSON.stringify({ custom_id: id, method: 'POST', url: endpoint, body: { model: 'mock', messages: messagesOf(id) } }),
  );
  const file = await files.create({
    purpose: 'batch',
    file: await toFile(Buffer.from(lines.join('\n')), 'input.jsonl'),
  });
  const create = () =>
    batches.create({ input_file_id: file.id, endpoint, completion_window: '24h', metadata: { a: 'b' } });
  const [first, second] = [await create(), await create()];
  expect(await batches.cancel(second.id)).toMatchObject({ status: 'cancelling', metadata: { a: 'b' } });
  vendor.isHeld = false;
  expect((await collect(batches.list({ limit: 1 }))).map(({ status }) => status)).toEqual(['cancelled', 'expired']);
  const { output_file_id, error_file_id } = await batches.retrieve(first.id);
  const read = async (id) =>
    byId(
      (await (await files.content(id)).text())
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    );
  expect(await read(output_file_id)).toMatchObject({
    greets: { response: { status_code: 200, body: { choices: [{ message: { content: 'Hello.' } }] } } },
    calls: { response: { body: { choices: [{ finish_reason: 'tool_calls' }] } } },
  });
  expect(await read(error_file_id)).toMatchObject({
    expires: { error: { code: 'batch_expired' } },
    fails: { response: { status_code: 400 } },
  });
});

it.each(['anthropic', 'openai-responses'])('gets the same requests from us as from the SDK, for %s', async (api) => {
  const seen = [];
  const onRequest = (what, _batch, { method, url, headers }) => {
    // Anthropic takes its key in either header, and its SDK asks for a later version of the same batch API than we do.
    const key = (headers['x-api-key'] ?? headers.authorization).replace('Bearer ', '');
    const [hasVersion, type] = ['anthropic-version' in headers, headers['content-type']];
    seen.push({
      what,
      method,
      path: url.replace(/\?.*/, '').replace(/_\d/, ''),
      key,
      hasVersion,
      type: type?.split(';')[0],
    });
  };
  const { runAll, model, vendor } = await setUpBatches(api, () => 'Hello.', {
    vendor: { onRequest },
    model: { headers: api === 'anthropic' ? { 'x-api-key': 'dummy' } : { authorization: 'Bearer dummy' } },
  });
  await runAll(tasks(1));
  const ours = seen.splice(0);
  const [{ requests }] = vendor.batches;
  if (api === 'anthropic') {
    const { batches } = new Anthropic({ baseURL: new URL(model.url).origin, apiKey: 'dummy', authToken: null })
      .messages;
    await batches.list();
    await batches.results(
      (await batches.create({ requests: requests.map(({ custom_id, body }) => ({ custom_id, params: body })) })).id,
    );
  } else {
    const { batches, files } = new OpenAI({ baseURL: model.url, apiKey: 'dummy' });
    await batches.list();
    const file = await files.create({
      purpose: 'batch',
      file: await toFile(Buffer.from(JSON.stringify(requests[0])), 'input.jsonl'),
    });
    const { id } = await batches.create({
      input_file_id: file.id,
      endpoint: '/v1/responses',
      completion_window: '24h',
    });
    await files.content((await batches.retrieve(id)).output_file_id);
  }
  const distinct = (list) => [...new Set(list.map((each) => JSON.stringify(each)))];
  expect(distinct(ours)).toEqual(distinct(seen));
});
