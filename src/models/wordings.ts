import type { ModelFailure } from '../contract/model.js';
import type { Fault } from './model.js';

export interface Wording {
  /** Without it, the status gives the kind. */
  kind?: ModelFailure['kind'];
  fault?: Fault;
  /**
   * Tried on the whole body. The groups `window`, `input` and `output` are sizes. Where a server names only a sum,
   * the input is `total` less `reserved`.
   */
  words: RegExp;
  /** The statuses with which the words mean this, if not all. */
  statuses?: RegExp;
  advice?: string;
  source: string;
}

const LLAMA_CPP = 'seen on llama.cpp b9222';
const OLLAMA = 'seen on Ollama 0.24';
const PI = 'https://github.com/earendil-works/pi/blob/0716f20c/packages/ai/src/utils/overflow.ts';
const LITELLM =
  'https://github.com/BerriAI/litellm/blob/002b24d3/litellm/litellm_core_utils/exception_mapping_utils.py';
const NOT_THROTTLED = /^(?!429|529)/;

/** What vendors say, where the status alone would mislead. The first row that matches counts. */
// biome-ignore format: one row a line reads as a table
export const WORDINGS: readonly Wording[] = [
  // The model wrote something invalid. This comes first because the body quotes what it wrote.
  { kind: 'transient', words: /tool_use_failed/, source: 'https://github.com/groq/groq-typescript/issues/28' },

  // Waiting will help, although the words or the status say otherwise.
  { kind: 'rate-limit', words: /Context size has been exceeded/i, source: LLAMA_CPP },
  { kind: 'rate-limit', words: /maximum pending requests exceeded/i, source: "the text of Ollama 0.24's program" },
  { kind: 'rate-limit', words: /in_flight_budget_exhausted/, source: 'https://github.com/aiosbrain/aios-team-brain/pull/658' },
  { kind: 'rate-limit', words: /#token-limit/, source: 'https://github.com/can1357/oh-my-pi/pull/8476' },

  // Gemini names a short wait even when the day's quota is spent.
  { kind: 'unavailable', words: /quotaId\W+\w*PerDay/, source: 'https://github.com/diegosouzapw/OmniRoute/issues/9504' },
  { kind: 'rate-limit', words: /exceeded your current quota.*retry ?(in|Delay)/is, source: 'https://github.com/diegosouzapw/OmniRoute/issues/9504' },

  // The limit on the reply is too high.
  { kind: 'output-limit', words: /can only afford (?<output>\d+)/i, source: 'https://github.com/Gitlawb/openclaude/issues/1125' },
  { kind: 'output-limit', words: /supports at most (?<output>\d+) completion tokens/i, source: 'https://github.com/ChatGPTNextWeb/NextChat/issues/3195' },
  { kind: 'output-limit', words: /range of max_tokens (is|should be) \[\d+, ?(?<output>\d+)\]/i, source: 'https://github.com/deepseek-ai/DeepSeek-V3/issues/69' },
  { kind: 'output-limit', words: /max_tokens: \d+ > (?<output>\d+)/i, source: 'https://github.com/anthropics/claude-code/issues/24451' },
  { kind: 'output-limit', words: /max_(completion_)?tokens\W+must be less than or equal to \W?(?<output>\d+)/i, source: 'https://github.com/RooCodeInc/Roo-Code/issues/5729' },

  // The account has nothing left.
  { kind: 'unavailable', words: /insufficient[ _](quota|balance|credits)|exceeded your current quota|billing_(hard_limit|not_active)/i, source: 'https://github.com/chatanywhere/GPT_API_free/issues/229' },
  { kind: 'unavailable', words: /credit balance|API usage limits|billing_error/i, source: 'https://github.com/anthropics/claude-quickstarts/issues/229' },

  // The request is too large. A rate limit's "Requested" and vLLM's "at least" are not the size of the input.
  { kind: 'context', words: /Request too large for .{0,300}?Limit (?<window>\d+)/i, source: 'https://github.com/vanna-ai/vanna-flask/issues/11' },
  { kind: 'context', words: /"n_prompt_tokens":(?<input>\d+),"n_ctx":(?<window>\d+)/, source: LLAMA_CPP },
  { kind: 'context', words: /prompt is too long: (?<input>\d+) tokens > (?<window>\d+)/i, source: PI },
  { kind: 'context', words: /exceed context limit: (?<input>\d+) \+ \d+ > (?<window>\d+)/i, source: 'https://github.com/continuedev/continue/issues/6080' },
  { kind: 'context', words: /context length is (?<window>\d+) tokens.{0,40}requested about (?<total>\d+) tokens \([^)]*?((?<reserved>\d+) in the output)?\)/i, source: 'https://github.com/OpenHands/OpenHands/issues/9937' },
  { kind: 'context', words: /context length is (?<window>\d+) tokens.{0,40}requested (?<total>\d+) tokens \([^)]*?(?<reserved>\d+) (in|for) the completion/i, source: 'https://github.com/vllm-project/vllm/issues/3851' },
  { kind: 'context', words: /context length is (?<window>\d+) tokens.{0,80}?(resulted in|request has|prompt contains) (?<input>\d+) (input )?tokens/i, source: 'https://github.com/webtimemachine/wtm2/issues/579' },
  { kind: 'context', words: /maximum context length (is |of |\()(?<window>\d+)/i, source: 'https://github.com/vllm-project/vllm/issues/42474' },
  { kind: 'context', words: /cannot be greater than max_model_len=(max_total_tokens=)?(?<window>\d+)/, source: 'https://github.com/vllm-project/vllm/blob/045e9051/vllm/renderers/params.py' },
  { kind: 'context', words: /input token count \((?<input>\d+)\) exceeds the maximum number of tokens allowed \((?<window>\d+)/i, source: 'https://github.com/google-gemini/gemini-cli/issues/4692' },
  { kind: 'context', words: /maximum prompt length is (?<window>\d+) but the request contains (?<input>\d+)/i, source: PI },
  { kind: 'context', words: /Input length \(?(?<input>\d+)( tokens\))? exceeds the maximum allowed (input )?length (of |\()(?<window>\d+)/i, source: PI },
  { kind: 'context', words: /input \((?<input>\d+) tokens\) is longer than the model's context length \((?<window>\d+)/i, source: PI },
  { kind: 'context', words: /prompt token count of (?<input>\d+) exceeds the limit of (?<window>\d+)/i, source: PI },
  { kind: 'context', words: /Prompt contains (?<input>\d+) tokens.{0,80}?too large for model with (?<window>\d+)/i, source: PI },
  { kind: 'context', words: /exceeded model token limit(: (?<window>\d+))?/i, source: PI },
  { kind: 'context', words: /Range of input length should be \[\d+, ?(?<window>\d+)/i, source: 'https://github.com/QwenLM/qwen-code/issues/98' },

  // A changed request can avoid these. They come before the loose rows below, because they may quote a tool's schema.
  { kind: 'rejected', words: /Function tools with reasoning_effort are not supported/i, advice: 'Set api: openai-responses for this model.', source: 'https://github.com/BerriAI/litellm/pull/34569' },
  { fault: 'tool-schema', words: /tools\.\d+\.(\w+\.)?input_schema/, source: 'https://github.com/afrise/MCPSharp/issues/9' },
  { fault: 'tool-schema', words: /Invalid schema for function|invalid_function_parameters|tools\[\d+\]\.(function\.)?parameters/i, source: 'https://github.com/Azure/azure-mcp/issues/197' },
  { fault: 'tool-schema', words: /function_declarations\[\d+\]\.parameters/, source: 'https://github.com/zed-industries/zed/issues/44875' },
  { fault: 'tool-schema', words: /JSON schema conversion failed|failed to parse grammar/i, source: LLAMA_CPP },
  { fault: 'tool-schema', words: /cannot unmarshal .{0,200}(ToolFunction|tools\.function\.parameters)|unmarshal tool parameters|invalid input_schema/, source: OLLAMA },
  { fault: 'bound-reasoning', words: /block is bound to a different conversation/i, source: 'https://github.com/anomalyco/opencode/issues/48637' },
  { fault: 'stale-reasoning', words: /Invalid \W?signature\W? in \W?thinking|Invalid thought signature/i, source: 'https://github.com/anthropics/anthropic-sdk-python/issues/1598' },
  { fault: 'stale-reasoning', words: /invalid_encrypted_content|encrypted content .{0,200}could not be verified/i, source: 'https://github.com/openai/codex/issues/8145' },
  { fault: 'unsigned-call', words: /missing a thought_signature/i, source: 'https://github.com/nanbingxyz/5ire/issues/405' },
  { fault: 'limit-name', words: /use .max_completion_tokens. instead/i, source: 'https://github.com/nalgeon/pokitoki/issues/53' },
  { fault: 'role-order', words: /roles must alternate/i, source: 'https://github.com/huggingface/text-generation-inference/issues/3198' },
  { fault: 'role-order', words: /role .user. after role .tool./i, source: 'https://github.com/nicholasgriffintn/ai-platform/issues/414' },
  { fault: 'optional-field', words: /\b(stream_options|cache_control)\b|"param":"include"/, statuses: /400|422/, source: 'https://github.com/avante-corp/avante.nvim/issues/2347' },
  { fault: 'any-effort', words: /does not support thinking/i, source: OLLAMA },
  { fault: 'effort-level', words: /invalid (reasoning|think) value/i, source: OLLAMA },
  { fault: 'effort-level', words: /does not support (effort level|the effort parameter)/i, source: 'https://github.com/BerriAI/litellm/pull/27223' },
  { fault: 'effort-level', words: /thinking\.type\.disabled\W+is not supported/i, source: 'https://github.com/cline/cline/issues/13203' },
  { fault: 'effort-level', words: /reasoning[._ ]?effort|thinking[_ ]?level|reasoning is mandatory/i, statuses: /400|422/, source: 'https://github.com/openai/codex/issues/6647' },

  // The prompt was blocked.
  { fault: 'blocked', words: /"code":"content_filter"|ResponsibleAIPolicyViolation|content management policy/, source: 'https://github.com/openai/openai-python/issues/331' },
  { fault: 'blocked', words: /"code":"invalid_prompt"|violating our usage policy/, source: 'https://github.com/alan-turing-institute/t0-1/issues/69' },
  { fault: 'blocked', words: /content_policy_violation|result of (our|the) safety system|"code":"(bio|cyber)_policy"/, source: LITELLM },

  // Loose words, for servers that have no row of their own.
  { kind: 'context', words: /context[ _](length|window|size|limit)|(prompt|input) (is )?too long|prompt exceeds max length|maximum (prompt|model|allowed input) length|exceeds the maximum number of tokens|reduce the length of the messages/i, statuses: NOT_THROTTLED, source: PI },
  { kind: 'unavailable', words: /(invalid|incorrect)[ _](x-)?api[ _-]key|api key not valid/i, statuses: NOT_THROTTLED, source: 'https://github.com/babaohuang/GeminiProChat/issues/142' },
  { kind: 'unavailable', words: /not a valid model|invalid model|model not exist|model_not_found/i, statuses: NOT_THROTTLED, source: 'https://github.com/continuedev/continue/issues/10758' },
  { kind: 'rate-limit', words: /overload|rate[ _]limit|too many requests|server (is )?busy/i, statuses: /^5/, source: 'https://github.com/google-gemini/gemini-cli/issues/4360' },
];

export const wordingOf = (status: number, body: string): Wording | undefined =>
  WORDINGS.find(({ words, statuses }) => (statuses?.test(String(status)) ?? true) && words.test(body));
