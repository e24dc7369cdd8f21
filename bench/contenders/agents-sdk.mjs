import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';
import { LOOKUP, lookup } from '../workload.mjs';
import { rowSchema } from './row-schema.mjs';
import { runAll, spec } from './script.mjs';

setTracingDisabled(true);
const modelProvider = new OpenAIProvider({ baseURL: spec.url, apiKey: 'dummy', useResponses: false });
const runner = new Runner({ modelProvider, tracingDisabled: true });
const tools = [tool({ ...LOOKUP, parameters: z.object({ key: z.string() }), execute: lookup })];
const agent = new Agent({ name: 'child', model: 'bench', ...(spec.isRows ? { outputType: rowSchema } : { tools }) });

await runAll(async (prompt) => {
  const result = await runner.run(agent, prompt, { stream: spec.streams });
  if (spec.streams) {
    for await (const _event of result);
    await result.completed;
  }
  return result.finalOutput;
});
