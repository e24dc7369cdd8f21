// Gives a child a second turn from another runtime, as a later process would.
import { createRuntime } from 'offshoot';

const { MODEL_URL: baseUrl = 'http://127.0.0.1:8080/v1', MODEL: model = 'qwen3' } = process.env;
const config = { models: { default: { baseUrl, model } } };

const today = await createRuntime(config);
const { childId, result } = await today.startContinuable('spawn', { prompt: 'Think of a name for a cat.' });
console.log((await result).output);
await today.close();

const tomorrow = await createRuntime(config);
const turn = await tomorrow.followup(childId, 'Why that one?');
console.log((await turn.result).output);
await tomorrow.close();
