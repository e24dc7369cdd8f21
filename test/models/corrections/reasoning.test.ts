import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import type { Message } from '../../../src/contract/message.js';
import { connect, FORMATS, sse, user } from '../support.js';

const BOUND =
  'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.';

const sign = (messages: object[]): string =>
  createHash('sha256')
    .update(JSON.stringify(messages, (key, value) => (key === 'cache_control' ? undefined : value)))
    .digest('hex');
const signaturesOf = ({ content, reasoning_details }): string[] =>
  [reasoning_details ?? content].flat().flatMap((block) => block.signature ?? []);

/** Binds each block to the messages before it, as Anthropic does, directly or behind OpenRouter. */
function bindingModel({ api, body: { messages } }) {
  if (messages.some((message, n) => signaturesOf(message).some((each) => each !== sign(messages.slice(0, n))))) {
    const raw = JSON.stringify({ error: { message: BOUND } });
    const wrapped = { message: 'Provider returned error', metadata: { raw } };
    return { status: 400, error: api === 'anthropic' ? { type: 'invalid_request_error', message: BOUND } : wrapped };
  }
  const signature = sign(messages);
  if (api !== 'anthropic') {
    const delta = { content: 'Yes', reasoning_details: [{ type: 'reasoning.text', text: 'Hm', signature }] };
    return { raw: sse({ choices: [{ delta, finish_reason: 'stop' }] }) };
  }
  const raw = sse(
    { type: 'message_start', message: { usage: { input_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'thinking', thinking: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'signature_delta', signature } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  );
  return { raw };
}

describe.each(FORMATS.filter(({ api }) => api !== 'openai-responses'))('$api $package', (format) => {
  async function start() {
    const { persist, requests } = await connect(format, bindingModel);
    /** Takes a step, and gives the number of signatures in each request that it made. */
    const step = async (messages: Message[]): Promise<number[]> => {
      const { content } = await persist([...messages]);
      messages.push({ role: 'assistant', content }, user('More'));
      return requests.splice(0).map(({ body }) => body.messages.flatMap(signaturesOf).length);
    };
    const parent = [user('Task')];
    for (const _ of [1, 2]) await step(parent);
    return { step, parent, changed: structuredClone(parent).with(2, user('Shortened')) };
  }

  test('a changed history is refused once, keeps its new reasoning, and costs its parent nothing', async () => {
    const { step, parent, changed } = await start();
    const sibling = structuredClone(changed);
    expect([await step(changed), await step(changed), await step(changed)]).toEqual([[2, 0], [1], [2]]);
    expect(await step(structuredClone(changed))).toEqual([3]);
    expect(await step(sibling)).toEqual([0]);
    expect(await step(parent)).toEqual([2]);
  });

  test('a later change is foreseen', async () => {
    const { step, changed } = await start();
    for (const _ of [1, 2]) await step(changed);
    changed[6] = user('Shortened too');
    expect([await step(changed), await step(changed)]).toEqual([[0], [1]]);
  });
});

test('reasoning that cannot be decrypted is left out, once', async () => {
  const error = { code: 'invalid_encrypted_content', message: 'The encrypted content could not be verified.' };
  const { ask, persist, requests } = await connect({ api: 'openai-responses' }, ({ step }) =>
    step ? { status: 400, error } : { reasoning: 'Hm', text: 'Yes' },
  );
  const { content } = await ask();
  const asked = persist([user('Hello'), { role: 'assistant', content }, user('Sure?')]);
  await expect(asked).rejects.toMatchObject({ failure: { kind: 'rejected' } });
  expect(requests.map(({ raw }) => raw.includes('mock-signature'))).toEqual([false, true, false]);
});
