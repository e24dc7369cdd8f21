import { LOOKUP, lookup } from '../workload.mjs';
import { runAll, spec } from './script.mjs';

const { Agent } = await import(spec.isNewest ? '@earendil-works/pi-agent-core' : '@mariozechner/pi-agent-core');
const streamFn = spec.isNewest
  ? (await import('@earendil-works/pi-ai/api/openai-completions')).streamSimple
  : undefined;

const model = {
  ...{ id: 'bench', name: 'bench', api: 'openai-completions', provider: 'bench', baseUrl: spec.url },
  ...{ reasoning: false, input: ['text'], contextWindow: 128_000, maxTokens: 8192 },
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
};
const execute = async (_id, args) => ({ content: [{ type: 'text', text: await lookup(args) }], details: {} });
const tools = [{ ...LOOKUP, label: LOOKUP.name, execute }];

await runAll(async (prompt) => {
  const agent = new Agent({ initialState: { systemPrompt: '', model, tools }, streamFn, getApiKey: () => 'dummy' });
  await agent.prompt(prompt);
  const { content, errorMessage } = agent.state.messages.at(-1);
  return errorMessage ?? content.map(({ text }) => text).join('');
});
