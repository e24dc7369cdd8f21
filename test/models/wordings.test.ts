import { expect, test } from 'vitest';
import type { StatedSizes } from '../../src/contract/model.js';
import { responseFailure } from '../../src/models/failure.js';
import { WORDINGS, wordingOf } from '../../src/models/wordings.js';
import { connect, sse } from './support.js';

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.';
const gemini = (quotaId: string) => ({
  message: `${QUOTA}\nPlease retry in 36.429760048s.`,
  details: [{ violations: [{ quotaId }] }, { retryDelay: '36s' }],
});

/** Vendors' messages, some shortened, each under its source. Where a source leaves out the figures, they are ours. */
// biome-ignore format: one sample a line
const SAMPLES: [status: number, error: string | object, means: string, sizes?: StatedSizes][] = [
  // https://github.com/groq/groq-typescript/issues/28
  [400, { message: 'Failed to call a function. Please adjust your prompt.', code: 'tool_use_failed', failed_generation: 'the context window' }, 'transient'],
  // https://github.com/ollama/ollama/issues/17301
  [400, 'this model does not support image input', 'rejected'],
  // https://github.com/nexu-io/nexu/issues/733
  [404, 'No endpoints found that support image input', 'rejected'],
  // https://github.com/ggml-org/llama.cpp/issues/12947
  [500, 'Failed to parse messages: Unsupported content part type: "image_url"', 'rejected'],
  // Gemini's OpenAI-compatible endpoint
  [400, 'Invalid content part type: file', 'pdf-part'],
  // Anthropic, above 20 images
  [400, 'At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels', 'many-images'],
  // seen on llama.cpp b9222
  [500, 'Context size has been exceeded.', 'rate-limit'],
  // the text of Ollama 0.24's program
  [503, 'server busy, please try again.  maximum pending requests exceeded', 'rate-limit'],
  // llama.cpp's server, as it starts
  [503, 'Loading model', 'rate-limit'],
  // https://github.com/aiosbrain/aios-team-brain/pull/658
  [402, { message: 'This request would exceed your available credits given your current in-flight requests.', metadata: { reason: 'in_flight_budget_exhausted' } }, 'rate-limit'],
  // https://github.com/can1357/oh-my-pi/pull/8476
  [429, { message: `${QUOTA} For details, see: error-code#token-limit`, code: 'insufficient_quota' }, 'rate-limit'],
  // https://github.com/diegosouzapw/OmniRoute/issues/9504
  [429, gemini('GenerateRequestsPerDayPerProjectPerModel-FreeTier'), 'unavailable'],
  // https://github.com/diegosouzapw/OmniRoute/issues/9504
  [429, gemini('GenerateRequestsPerMinutePerProjectPerModel-FreeTier'), 'rate-limit'],
  // https://github.com/Gitlawb/openclaude/issues/1125
  [402, 'This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, but can only afford 27342.', 'output-limit', { output: 27342 }],
  // https://github.com/ChatGPTNextWeb/NextChat/issues/3195
  [400, 'max_tokens is too large: 8192. This model supports at most 4096 completion tokens, whereas you provided 8192.', 'output-limit', { output: 4096 }],
  // https://github.com/deepseek-ai/DeepSeek-V3/issues/69
  [400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', 'output-limit', { output: 8192 }],
  [400, 'InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 8192]', 'output-limit', { output: 8192 }],
  // https://github.com/anthropics/claude-code/issues/24451
  [400, 'max_tokens: 128001 > 64000, which is the maximum allowed number of output tokens for claude-opus-4-5-20251101', 'output-limit', { output: 64000 }],
  // https://github.com/RooCodeInc/Roo-Code/issues/5729
  [400, 'max_tokens must be less than or equal to 16384, the maximum value for max_tokens is less than the context_window for this model', 'output-limit', { output: 16384 }],
  // https://github.com/chatanywhere/GPT_API_free/issues/229
  [429, { message: QUOTA, code: 'insufficient_quota' }, 'unavailable'],
  // https://github.com/anthropics/claude-quickstarts/issues/229
  [400, 'Your credit balance is too low to access the Anthropic API.', 'unavailable'],
  // https://github.com/vanna-ai/vanna-flask/issues/11
  [429, 'Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389.', 'context', { window: 30000 }],
  [413, 'Request too large for model `llama-3.3-70b-versatile` in organization `org_01` service tier `on_demand` on tokens per minute (TPM): Limit 12000, Requested 14137, please reduce your message size and try again.', 'context', { window: 12000 }],
  // seen on llama.cpp b9222
  [400, { message: 'request (9007 tokens) exceeds the available context size (8192 tokens), try increasing it', n_prompt_tokens: 9007, n_ctx: 8192 }, 'context', { window: 8192, input: 9007 }],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, 'prompt is too long: 213462 tokens > 200000 maximum', 'context', { window: 200000, input: 213462 }],
  // https://github.com/continuedev/continue/issues/6080
  [400, 'input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000, decrease input length or `max_tokens` and try again', 'context', { window: 200000, input: 199759 }],
  // https://github.com/OpenHands/OpenHands/issues/9937
  [400, "This endpoint's maximum context length is 131072 tokens. However, you requested about 138956 tokens (7884 of text input, 131072 in the output).", 'context', { window: 131072, input: 7884 }],
  [400, "This endpoint's maximum context length is 16384 tokens. However, you requested about 94307 tokens (94307 of text input).", 'context', { window: 16384, input: 94307 }],
  // https://github.com/vllm-project/vllm/issues/3851
  [400, "This model's maximum context length is 4096 tokens. However, you requested 5060 tokens (4036 in the messages, 1024 in the completion).", 'context', { window: 4096, input: 4036 }],
  // https://github.com/webtimemachine/wtm2/issues/579
  [400, "This model's maximum context length is 128000 tokens. However, your messages resulted in 204308 tokens.", 'context', { window: 128000, input: 204308 }],
  // https://github.com/vllm-project/vllm/issues/42474
  [400, "This model's maximum context length is 128000 tokens. However, you requested 65535 output tokens and your prompt contains at least 62466 input tokens, for a total of at least 128001 tokens.", 'context', { window: 128000 }],
  // https://github.com/vllm-project/vllm/blob/045e9051/vllm/renderers/params.py
  [400, 'max_tokens=8500 cannot be greater than max_model_len=8192. Please request fewer output tokens.', 'context', { window: 8192 }],
  // https://github.com/google-gemini/gemini-cli/issues/4692
  [400, 'The input token count (2845475) exceeds the maximum number of tokens allowed (1048576).', 'context', { window: 1048576, input: 2845475 }],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens", 'context', { window: 131072, input: 537812 }],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, 'Input length 131393 exceeds the maximum allowed input length of 131040 tokens.', 'context', { window: 131040, input: 131393 }],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, "The input (9000 tokens) is longer than the model's context length (8000 tokens).", 'context', { window: 8000, input: 9000 }],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, 'prompt token count of 9000 exceeds the limit of 8000', 'context', { window: 8000, input: 9000 }],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, 'Prompt contains 9000 tokens, too large for model with 8000 maximum context length', 'context', { window: 8000, input: 9000 }],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, 'Your request exceeded model token limit: 8000 (requested: 9000)', 'context', { window: 8000 }],
  // https://github.com/QwenLM/qwen-code/issues/98
  [400, 'InternalError.Algo.InvalidParameter: Range of input length should be [1, 204800]', 'context', { window: 204800 }],
  // https://github.com/BerriAI/litellm/pull/34569
  [400, "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.", 'rejected'],
  // https://github.com/afrise/MCPSharp/issues/9
  [400, 'tools.13.custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12', 'tool-schema'],
  // https://github.com/Azure/azure-mcp/issues/197
  [400, "Invalid schema for function 'azure-azmcp-bestpractices-get': In context=(), object schema missing properties.", 'tool-schema'],
  // https://github.com/zed-industries/zed/issues/44875
  [400, `Invalid JSON payload received. Unknown name "const" at 'tools[0].function_declarations[5].parameters.properties[8].value.any_of[0]': Cannot find field.`, 'tool-schema'],
  // seen on llama.cpp b9222
  [400, "Unable to generate parser for this template. Automatic parser generation failed: JSON schema conversion failed:\nPattern must start with '^' and end with '$'", 'tool-schema'],
  // seen on Ollama 0.24
  [400, 'json: cannot unmarshal bool into Go struct field ToolFunctionParameters.tools.function.parameters.properties of type api.ToolProperty', 'tool-schema'],
  [400, 'failed to unmarshal tool parameters: json: cannot unmarshal number into Go struct field ToolFunctionParameters.properties.description of type string', 'tool-schema'],
  // https://github.com/anomalyco/opencode/issues/48637
  [400, 'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.', 'bound-reasoning'],
  // https://github.com/anthropics/anthropic-sdk-python/issues/1598
  [400, 'messages.1.content.0: Invalid `signature` in `thinking` block', 'stale-reasoning'],
  // https://github.com/openai/codex/issues/8145
  [400, { message: 'The encrypted content gAAA...DQ== could not be verified.', code: 'invalid_encrypted_content' }, 'stale-reasoning'],
  // https://github.com/nanbingxyz/5ire/issues/405
  [400, 'Function call is missing a thought_signature in functionCall parts.', 'unsigned-call'],
  // https://github.com/nalgeon/pokitoki/issues/53
  [400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", 'limit-name'],
  // https://github.com/huggingface/text-generation-inference/issues/3198
  [422, 'Template error: syntax error: Conversation roles must alternate user/assistant/user/assistant/', 'role-order'],
  // https://github.com/nicholasgriffintn/ai-platform/issues/414
  [400, "Unexpected role 'user' after role 'tool'", 'role-order'],
  // https://github.com/avante-corp/avante.nvim/issues/2347
  [422, { detail: [{ type: 'extra_forbidden', loc: ['body', 'stream_options', 'include_usage'], msg: 'Extra inputs are not permitted' }] }, 'optional-field'],
  // seen on Ollama 0.24
  [400, '"tiny" does not support thinking', 'any-effort'],
  // seen on Ollama 0.24
  [400, `invalid reasoning value: 'xhigh' (must be "high", "medium", "low", "max", or "none")`, 'effort-level'],
  // https://github.com/BerriAI/litellm/pull/27223
  [400, "This model does not support effort level 'xhigh'. Supported levels: high, low, max, medium.", 'effort-level'],
  // https://github.com/cline/cline/issues/13203
  [400, '"thinking.type.disabled" is not supported for this model.', 'effort-level'],
  // https://github.com/openai/codex/issues/6647
  [400, { message: "Unsupported value: 'none' is not supported with the 'gpt-5.1-codex' model. Supported values are: 'low', 'medium', and 'high'.", param: 'reasoning.effort' }, 'effort-level'],
  // https://github.com/openai/openai-python/issues/331
  [400, { message: 'The response was filtered due to the prompt triggering Azure OpenAI’s content management policy.', code: 'content_filter' }, 'blocked'],
  // https://github.com/alan-turing-institute/t0-1/issues/69
  [400, { message: 'Invalid prompt: your prompt was flagged as potentially violating our usage policy.', code: 'invalid_prompt' }, 'blocked'],
  // https://github.com/BerriAI/litellm/blob/002b24d3/litellm/litellm_core_utils/exception_mapping_utils.py
  [400, 'Your request was rejected as a result of our safety system', 'blocked'],
  // https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts
  [400, 'Your input exceeds the context window of this model', 'context'],
  // https://github.com/babaohuang/GeminiProChat/issues/142
  [400, 'API key not valid. Please pass a valid API key.', 'unavailable'],
  // https://github.com/continuedev/continue/issues/10758
  [400, 'deepseek/deepseek-coder is not a valid model ID', 'unavailable'],
  // https://github.com/google-gemini/gemini-cli/issues/4360
  [503, 'The model is overloaded. Please try again later.', 'rate-limit'],
];

const bodyOf = (error: string | object) =>
  JSON.stringify({ error: typeof error === 'string' ? { message: error } : error });

test.each(SAMPLES)('%i %j means %s', (status, error, means, sizes) => {
  const failure = responseFailure(status, {}, bodyOf(error));
  expect([failure.complaint?.fault ?? failure.kind, failure.sizes]).toEqual([means, sizes]);
});

test('every row is the first to match some sample', () => {
  const used = SAMPLES.map(([status, error]) => wordingOf(status, bodyOf(error)));
  expect(WORDINGS.filter((row) => !used.includes(row))).toEqual([]);
});

test("a rate limit that mentions the context, or that this request's turn will come, stays a rate limit", () => {
  for (const words of ['Too many requests for this context size', 'Rate limit reached: Limit 6000, Used 5034']) {
    expect(responseFailure(429, {}, bodyOf(words)).kind).toBe('rate-limit');
  }
});

test.each([
  [{ details: [{ retryDelay: '36s' }] }, 36_000],
  ['Rate limit reached. Please try again in 4.5s.', 4500],
  ['Please try again in 250ms.', 250],
  [{ metadata: { headers: { 'Retry-After': '120' } } }, 120_000],
  ['Please try again in 9m38s.', undefined],
])('a wait is read from the body: %j', (error, ms) => {
  expect(responseFailure(429, {}, bodyOf(error)).retryAfterMs).toBe(ms);
});

test("a provider's words are found inside OpenRouter's, and behind Go's escapes", () => {
  const raw = bodyOf('prompt is too long: 9 tokens > 8 maximum');
  const body = bodyOf({ message: 'Provider returned error', metadata: { raw } }).replace('>', '\\u003e');
  expect(responseFailure(400, {}, body)).toEqual({
    kind: 'context',
    message: 'HTTP 400: prompt is too long: 9 tokens > 8 maximum',
    sizes: { input: 9, window: 8 },
  });
});

test('a model that takes tools only through Responses says what to set', async () => {
  const error = 'Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.';
  const { failure } = await connect({ effort: 'high' }, () => ({ status: 400, error }));
  expect(await failure()).toEqual({ kind: 'rejected', message: expect.stringContaining('api: openai-responses') });
});

const FULL = { code: 500, message: 'Context size has been exceeded.', type: 'server_error' };
test.each([
  ['openai-chat', { error: FULL }],
  ['openai-responses', { error: FULL }],
  ['anthropic', FULL],
])("%s: llama.cpp's full cache in mid-stream is a rate limit", async (api, event) => {
  const { failure } = await connect({ api }, () => ({ raw: sse(event) }));
  expect(await failure()).toEqual({ kind: 'rate-limit', message: FULL.message });
});
