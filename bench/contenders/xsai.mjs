import { generateObject, generateText, rawTool, streamText } from 'xsai';
import { LOOKUP, lookup } from '../workload.mjs';
import { runAll, spec } from './script.mjs';

const server = { baseURL: spec.url, apiKey: 'dummy', model: 'bench' };
const settings = { ...server, tools: [rawTool({ ...LOOKUP, execute: lookup })], maxSteps: 10 };
const schema = spec.isRows && (await import('./row-schema.mjs')).rowSchema;

await runAll(async (content) => {
  const messages = [{ role: 'user', content }];
  if (schema) return (await generateObject({ ...server, schema, messages })).object;
  if (!spec.streams) return (await generateText({ ...settings, messages })).text;
  const result = streamText({ ...settings, messages });
  for await (const _text of result.textStream);
  return (await result.steps).at(-1).text;
});
