// The least that makes the same calls: no isolation, store, budgets or validation. Each message is encoded once.
import { createParser } from 'eventsource-parser';
import { Pool } from 'undici';
import { LOOKUP } from '../workload.mjs';
import { runAll, spec } from './script.mjs';

const { origin, pathname } = new URL(spec.url);
const pool = new Pool(origin);
const request = {
  path: `${pathname}/chat/completions`,
  method: 'POST',
  headers: { 'content-type': 'application/json' },
};
const head = JSON.stringify({ model: 'bench', stream: true, tools: [{ type: 'function', function: LOOKUP }] }).slice(
  0,
  -1,
);

async function step(messages) {
  const { body } = await pool.request({ ...request, body: `${head},"messages":[${messages}]}` });
  const reply = { role: 'assistant', content: '' };
  const parser = createParser({
    onEvent({ data }) {
      const delta = data === '[DONE]' ? undefined : JSON.parse(data).choices[0]?.delta;
      reply.content += delta?.content ?? '';
      reply.tool_calls ??= delta?.tool_calls;
    },
  });
  for await (const bytes of body) parser.feed(bytes.toString());
  return reply;
}

export const runWith = (tool) =>
  runAll(async (content) => {
    let messages = JSON.stringify({ role: 'user', content });
    for (;;) {
      const reply = await step(messages);
      if (!reply.tool_calls) return reply.content;
      messages += `,${JSON.stringify(reply)}`;
      for (const call of reply.tool_calls) {
        const content = await tool(JSON.parse(call.function.arguments));
        messages += `,${JSON.stringify({ role: 'tool', tool_call_id: call.id, content })}`;
      }
    }
  });
