// Sorts reviews side by side, under one cap, and gets each answer back as a typed object.
import { createRuntime } from 'offshoot';
import { z } from 'zod';

const { MODEL_URL: baseUrl = 'http://127.0.0.1:8080/v1', MODEL: model = 'qwen3' } = process.env;
const runtime = await createRuntime({
  models: { default: { baseUrl, model } },
  budget: { maxSteps: 4, timeout: '2m' },
});

const outputSchema = z.object({ mood: z.enum(['good', 'bad', 'mixed']) });
const reviews = ['Works as promised.', 'Broke on the second day.', 'Fast, but loud.'];
const tasks = reviews.map((review) => ({
  label: review,
  prompt: `What is the mood of this review? ${review}`,
  outputSchema,
}));

for await (const result of runtime.createRun({ budget: { tokens: 100_000 } }).fanOut(tasks)) {
  console.log(`${result.label} -> ${result.structured?.mood ?? result.diagnostic}`);
}
await runtime.close();
