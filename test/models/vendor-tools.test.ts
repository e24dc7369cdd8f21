import { expect, test } from 'vitest';
import { connect, FORMATS, sse } from './support.js';

test.each(FORMATS)("a vendor's tool joins the child's through %j", async (format) => {
  const tool =
    format.api === 'ai-sdk'
      ? { type: 'provider', id: 'anthropic.web_search_20250305', name: 'web_search', args: {} }
      : { type: 'web_search', name: 'web_search', function: { name: 'web_search' } };
  const { ask, requests } = await connect({ ...format, options: { tools: [tool] } }, () => 'ok');
  await ask();
  const { tools } = JSON.parse(requests[0].raw);
  expect(tools.map((each) => each.name ?? each.function.name)).toEqual(['web_search', 'lookup']);
});

const search = { type: 'response.output_item.done', item: { type: 'web_search_call', id: 'w' } };
const usage = { input_tokens: 9, output_tokens: 9 };

test.each([
  ['openai-responses', [search, search, { type: 'response.completed', response: { usage } }]],
  [
    'anthropic',
    [
      {
        type: 'message_delta',
        delta: { stop_reason: 'end_turn' },
        usage: { ...usage, server_tool_use: { web_search_requests: 2 } },
      },
    ],
  ],
])('%s: its searches are counted', async (api, events) => {
  const { ask } = await connect({ api }, () => ({ raw: sse(...events) }));
  expect((await ask()).usage).toMatchObject({ webSearches: 2 });
});
