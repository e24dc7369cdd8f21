// Gives an AI SDK loop subagents. It needs: npm install ai @ai-sdk/openai-compatible
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { jsonSchema, stepCountIs, streamText } from 'ai';
import { aiSdkTools, createRuntime } from 'offshoot';

const { MODEL_URL: baseUrl = 'http://127.0.0.1:8080/v1', MODEL: model = 'qwen3' } = process.env;
const runtime = await createRuntime({ models: { default: { baseUrl, model } } });
const client = await runtime.attach({ budget: { tokens: 500_000 } });

try {
  const { textStream } = streamText({
    model: createOpenAICompatible({ name: 'local', baseURL: baseUrl })(model),
    tools: aiSdkTools(client, jsonSchema),
    stopWhen: stepCountIs(10),
    prompt: 'Have one subagent sum up each Markdown file here, and then sum up the project.',
  });
  for await (const text of textStream) process.stdout.write(text);
} finally {
  await runtime.close();
}
