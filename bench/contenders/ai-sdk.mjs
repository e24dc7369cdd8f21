import { z } from 'zod';
import { LOOKUP, lookup } from '../workload.mjs';
import { rowSchema } from './row-schema.mjs';
import { runAll, spec } from './script.mjs';

const [{ createOpenAI }, { generateText, Output, stepCountIs, streamText, tool }] = await Promise.all(
  (spec.isNewest ? ['@ai-sdk/openai-4', 'ai-7'] : ['@ai-sdk/openai', 'ai']).map((name) => import(name)),
);

const model = createOpenAI({ baseURL: spec.url, apiKey: 'dummy' }).chat('bench');
const inputSchema = z.object({ key: z.string() });
const settings = {
  model,
  tools: { lookup: tool({ description: LOOKUP.description, inputSchema, execute: lookup }) },
  stopWhen: stepCountIs(10),
};
const output = Output.object({ schema: rowSchema });

await runAll(async (prompt) => {
  if (spec.isRows) return (await generateText({ model, output, prompt })).output;
  if (!spec.streams) return (await generateText({ ...settings, prompt })).text;
  const result = streamText({ ...settings, prompt });
  for await (const _text of result.textStream);
  return result.text;
});
