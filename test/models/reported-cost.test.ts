import { expect, test } from 'vitest';
import { connect, sse } from './support.js';

const cost_details = { upstream_inference_cost: 0.5 };
const EVENTS = {
  'openai-chat': (usage) => ({
    choices: [{ delta: { content: 'ok' }, finish_reason: 'stop' }],
    usage: { prompt_tokens: 9, ...usage },
  }),
  'openai-responses': (usage) => ({ type: 'response.completed', response: { usage: { input_tokens: 9, ...usage } } }),
};

for (const [api, eventWith] of Object.entries(EVENTS))
  test.each([
    ["the gateway's own key", { cost: 0.5, cost_details }, 0.5],
    ["the user's key", { cost: 0.025, is_byok: true, cost_details }, 0.525],
    ["the user's key, and no word of the vendor's charge", { cost: 0, is_byok: true }, undefined],
  ])(`${api}: the cost with %s`, async (_, usage, cost) => {
    const { ask } = await connect({ api }, () => ({ raw: sse(eventWith(usage)) }));
    expect((await ask()).usage?.cost).toBe(cost);
  });
