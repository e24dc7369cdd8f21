import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';
import { LOOKUP, lookup } from '../workload.mjs';
import { runAll, spec } from './script.mjs';

const inputSchema = z.object({ key: z.string() });
const settings = {
  model: createOpenAI({ baseURL: spec.url, apiKey: 'dummy' }).chat('bench'),
  tools: { lookup: tool({ description: LOOKUP.description, inputSchema, execute: lookup }) },
  stopWhen: stepCountIs(10),
};

await runAll(async (prompt) => {
  if (!spec.streams) return (await generateText({ ...settings, prompt })).text;
  const result = streamText({ ...settings, prompt });
  for await (const _text of result.textStream);
  return result.text;
});
