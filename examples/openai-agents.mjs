// Gives an OpenAI Agents SDK agent subagents. It needs: npm install @openai/agents zod
import { Agent, OpenAIProvider, Runner, tool } from '@openai/agents';
import { createRuntime, openAiAgentsTools } from 'offshoot';

const { MODEL_URL: baseUrl = 'http://127.0.0.1:8080/v1', MODEL: model = 'qwen3' } = process.env;
const runtime = await createRuntime({ models: { default: { baseUrl, model } } });
const client = await runtime.attach({ budget: { tokens: 500_000 } });

try {
  const lead = new Agent({ name: 'Lead', model, tools: openAiAgentsTools(client, tool) });
  const modelProvider = new OpenAIProvider({ baseURL: baseUrl, apiKey: 'none', useResponses: false });
  const prompt = 'Have one subagent sum up each Markdown file here, and then sum up the project.';
  const result = await new Runner({ modelProvider, tracingDisabled: true }).run(lead, prompt, { stream: true });
  for await (const text of result.toTextStream()) process.stdout.write(text);
  await result.completed;
} finally {
  await runtime.close();
}
