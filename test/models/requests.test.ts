import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Message, textBlocks } from '../../src/contract/message.js';
import { history } from './histories.js';
import { client, connect, FORMATS, user } from './support.js';

const assistant = (text: string): Message => ({ role: 'assistant', content: textBlocks(text) });
const unmarked = (raw: string) => raw.replaceAll(',"cache_control":{"type":"ephemeral"}', '');

describe.each(['openai-chat', 'anthropic'])('%s', (api) => {
  test('any history gives a request that keeps the rules of the API', async () => {
    const { ask, requests } = await connect({ api }, () => 'Fine');
    const isValid = async (messages: Message[]) => {
      await ask(messages);
      const { raw, body } = requests[requests.length - 1];
      JSON.parse(raw, (_, value) => expect(typeof value !== 'string' || value.isWellFormed()).toBe(true));
      const calls: string[] = [];
      const results: string[] = [];
      for (const { content, tool_calls = [], tool_call_id } of body.messages) {
        expect(content?.length || tool_calls.length).toBeGreaterThan(0);
        if (tool_call_id) results.push(tool_call_id);
        for (const block of [...tool_calls, ...(Array.isArray(content) ? content : [])]) {
          expect(['text', 'function', 'tool_use', 'tool_result']).toContain(block.type);
          if (block.type === 'text') expect(block.text).toMatch(/\S/);
          if (block.type === 'tool_result') results.push(block.tool_use_id);
          if (block.type === 'tool_use') expect(block.id).toMatch(/^[\w-]+$/);
          if (!block.id) continue;
          calls.push(block.id);
          expect(block.name ?? block.function.name).toMatch(/^[\w-]+$/);
          expect((block.input ?? JSON.parse(block.function.arguments)).constructor).toBe(Object);
        }
      }
      expect(results).toEqual(calls);
      expect(new Set(calls).size).toBe(calls.length);
    };
    await fc.assert(fc.asyncProperty(history, isValid), { seed: 1 });
  });

  test("a fork's request begins with its parent's, whatever their limits", async () => {
    const { ask, requests } = await connect({ api, options: { temperature: 0 } }, () => 'Fine');
    const sharesPrefix = async (messages: Message[]) => {
      await ask(messages, { outputLimit: 100 });
      await ask([...messages, assistant('Fine'), user('Fork')], { inherited: messages.length + 1, outputLimit: 7 });
      const [parent, fork] = requests.slice(-2).map(({ raw }) => unmarked(raw));
      const prefix = parent.slice(0, parent.lastIndexOf('],"max_tokens"'));
      expect(prefix).toMatch(/^{"model".*"tools".*Be brief.*Last/s);
      expect(fork.slice(0, prefix.length)).toBe(prefix);
    };
    await fc.assert(fc.asyncProperty(history, sharesPrefix), { seed: 2, numRuns: 30 });
  });
});

test("Anthropic's four breakpoints end the preamble, the inheritance, the last request and this one", async () => {
  const { ask, requests } = await connect({ api: 'anthropic' }, () => 'Fine');
  const turns = ['a', 'b', 'c'].flatMap((name) => [user(name), assistant(name)]);
  await ask([...turns, user('d')], { inherited: 2 });
  const { system, messages } = requests[0].body;
  expect(system[0].cache_control).toEqual({ type: 'ephemeral' });
  expect(messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? index : []))).toEqual([1, 4, 6]);
});

test.each(FORMATS.slice(3))(
  '$package marks the preamble, the head that siblings share, and the end',
  async (format) => {
    const { ask, requests } = await connect(format, () => 'Fine');
    await ask([{ ...user('Rules\nRow 1'), shared: { blocks: 1, chars: 6 } } as Message, assistant('a'), user('More')]);
    const { system, messages } = requests[0].body;
    const marked = [...system, ...messages.flatMap(({ content }) => content)].filter((part) => part.cache_control);
    expect(marked.map(({ text }) => text)).toEqual(['Be brief.', 'Rules\n', 'More']);
  },
);

test("Anthropic's base may end in /v1 or not, and thinking is fitted under the limit", async () => {
  const options = { thinking: { type: 'enabled', budget_tokens: 10_000 } };
  const { ask, requests, url } = await connect({ api: 'anthropic', options }, () => 'Fine');
  for (const outputLimit of [20_000, 4000, 500]) await ask(undefined, { outputLimit });
  expect(requests.map(({ maxTokens, body }) => [maxTokens, body.thinking?.budget_tokens])).toEqual([
    [20_000, 10_000],
    [4000, 2000],
    [500, undefined],
  ]);
  await client({ api: 'anthropic', baseUrl: url.replace('/v1', '/') }).ask();
  expect(new Set(requests.map(({ path }) => path))).toEqual(new Set(['/v1/messages']));
});

test('a limit is sent only when asked for, and options cannot lift it', async () => {
  const { ask, requests, url } = await connect({}, () => 'Fine');
  await ask();
  const limited = client({ baseUrl: `${url}/?version=1`, options: { max_completion_tokens: 900, seed: 1 } }, '');
  await limited.ask(undefined, { outputLimit: 50 });
  expect(requests[0].maxTokens).toBeUndefined();
  expect(requests[1]).toMatchObject({
    path: '/v1/chat/completions?version=1',
    body: { max_completion_tokens: 50, seed: 1 },
  });
  expect(requests[1].headers.authorization).toBeUndefined();
});

test('Claude is asked to cache under the name that OpenRouter gives it, and no other model is', async () => {
  const { ask, requests, url } = await connect({ model: 'anthropic/claude-haiku-4.5' }, () => 'Fine');
  await ask();
  await client({ baseUrl: url, model: 'openai/gpt-5.6' }).ask();
  expect(requests.map(({ body }) => body.cache_control)).toEqual([{ type: 'ephemeral' }, undefined]);
});
