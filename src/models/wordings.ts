import type { ModelFailure } from '../contract/model.js';
import type { Fault } from './model.js';

export interface Wording {
  kind?: ModelFailure['kind'];
  fault?: Fault;
  /**
   * Tried on the whole body. The groups `window`, `input` and `output` are sizes. Where a server names only a sum,
   * the input is `total` less `reserved`.
   */
  words: RegExp;
  statuses?: RegExp;
  advice?: string;
}

const NOT_THROTTLED = /^(?!429|529)/;

/** What vendors say, where the status alone would mislead. The first row that matches counts. Its test has the sources. */
// biome-ignore format: one row a line reads as a table
export const WORDINGS: readonly Wording[] = [
  // The model wrote something invalid. This comes first because the body quotes what it wrote.
  { kind: 'transient', words: /tool_use_failed/ },

  // Waiting will help, although the words or the status say otherwise.
  { kind: 'rate-limit', words: /Context size has been exceeded/i },
  { kind: 'rate-limit', words: /maximum pending requests exceeded/i },
    { kind: 'rate-limit', words: /Loading model/, statuses: /503/ },
  { kind: 'rate-limit', words: /in_flight_budget_exhausted/ },
  { kind: 'rate-limit', words: /#token-limit/ },

  // Gemini names a short wait even when the day's quota is spent.
  { kind: 'unavailable', words: /quotaId\W+\w*PerDay/ },
  { kind: 'rate-limit', words: /exceeded your current quota.*retry ?(in|Delay)/is },

  // The limit on the reply is too high.
  { kind: 'output-limit', words: /can only afford (?<output>\d+)/i },
  { kind: 'output-limit', words: /supports at most (?<output>\d+) completion tokens/i },
  { kind: 'output-limit', words: /range of max_tokens (is|should be) \[\d+, ?(?<output>\d+)\]/i },
  { kind: 'output-limit', words: /max_tokens: \d+ > (?<output>\d+)/i },
  { kind: 'output-limit', words: /max_(completion_)?tokens\W+must be less than or equal to \W?(?<output>\d+)/i },

  // The account has nothing left.
  { kind: 'unavailable', words: /insufficient[ _](quota|balance|credits)|exceeded your current quota|billing_(hard_limit|not_active)/i },
  { kind: 'unavailable', words: /credit balance|API usage limits|billing_error/i },

  // The request is too large. A rate limit's "Requested" and vLLM's "at least" are not the size of the input.
  { kind: 'context', words: /Request too large for .{0,300}?Limit (?<window>\d+)/i },
  { kind: 'context', words: /"n_prompt_tokens":(?<input>\d+),"n_ctx":(?<window>\d+)/ },
  { kind: 'context', words: /prompt is too long: (?<input>\d+) tokens > (?<window>\d+)/i },
  { kind: 'context', words: /exceed context limit: (?<input>\d+) \+ \d+ > (?<window>\d+)/i },
  { kind: 'context', words: /context length is (?<window>\d+) tokens.{0,40}requested about (?<total>\d+) tokens \([^)]*?((?<reserved>\d+) in the output)?\)/i },
  { kind: 'context', words: /context length is (?<window>\d+) tokens.{0,40}requested (?<total>\d+) tokens \([^)]*?(?<reserved>\d+) (in|for) the completion/i },
  { kind: 'context', words: /context length is (?<window>\d+) tokens.{0,80}?(resulted in|request has|prompt contains) (?<input>\d+) (input )?tokens/i },
  { kind: 'context', words: /maximum context length (is |of |\()(?<window>\d+)/i },
  { kind: 'context', words: /cannot be greater than max_model_len=(max_total_tokens=)?(?<window>\d+)/ },
  { kind: 'context', words: /input token count \((?<input>\d+)\) exceeds the maximum number of tokens allowed \((?<window>\d+)/i },
  { kind: 'context', words: /maximum prompt length is (?<window>\d+) but the request contains (?<input>\d+)/i },
  { kind: 'context', words: /Input length \(?(?<input>\d+)( tokens\))? exceeds the maximum allowed (input )?length (of |\()(?<window>\d+)/i },
  { kind: 'context', words: /input \((?<input>\d+) tokens\) is longer than the model's context length \((?<window>\d+)/i },
  { kind: 'context', words: /prompt token count of (?<input>\d+) exceeds the limit of (?<window>\d+)/i },
  { kind: 'context', words: /Prompt contains (?<input>\d+) tokens.{0,80}?too large for model with (?<window>\d+)/i },
  { kind: 'context', words: /exceeded model token limit(: (?<window>\d+))?/i },
  { kind: 'context', words: /Range of input length should be \[\d+, ?(?<window>\d+)/i },

  // A changed request can avoid these. They come before the loose rows below, because they may quote a tool's schema.
  { kind: 'rejected', words: /Function tools with reasoning_effort are not supported/i, advice: 'Set api: openai-responses for this model.' },
  { fault: 'tool-schema', words: /tools\.\d+\.(\w+\.)?input_schema/ },
  { fault: 'tool-schema', words: /Invalid schema for function|invalid_function_parameters|tools\[\d+\]\.(function\.)?parameters/i },
  { fault: 'tool-schema', words: /function_declarations\[\d+\]\.parameters/ },
  { fault: 'tool-schema', words: /JSON schema conversion failed|failed to parse grammar/i },
  { fault: 'tool-schema', words: /cannot unmarshal .{0,200}(ToolFunction|tools\.function\.parameters)|unmarshal tool parameters|invalid input_schema/ },
  { fault: 'bound-reasoning', words: /block is bound to a different conversation/i },
  { fault: 'stale-reasoning', words: /Invalid \W?signature\W? in \W?thinking|Invalid thought signature/i },
  { fault: 'stale-reasoning', words: /invalid_encrypted_content|encrypted content .{0,200}could not be verified/i },
  { fault: 'unsigned-call', words: /missing a thought_signature/i },
  { fault: 'pdf-part', words: /Invalid content part type: file/i },
  { fault: 'many-images', words: /many-image requests|Too many images and documents/i },
  { fault: 'limit-name', words: /use .max_completion_tokens. instead/i },
  { fault: 'role-order', words: /roles must alternate/i },
  { fault: 'role-order', words: /role .user. after role .tool./i },
  { fault: 'optional-field', words: /\b(stream_options|cache_control|prompt_cache_(key|breakpoint)|service_tier)\b|"param":"include"/, statuses: /400|422/ },
  { fault: 'any-effort', words: /does not support thinking/i },
  { fault: 'effort-level', words: /invalid (reasoning|think) value/i },
  { fault: 'effort-level', words: /does not support (effort level|the effort parameter)/i },
  { fault: 'effort-level', words: /thinking\.type\.disabled\W+is not supported/i },
  { fault: 'effort-level', words: /reasoning[._ ]?effort|thinking[_ ]?level|reasoning is mandatory/i, statuses: /400|422/ },

  // The model reads only text. llama.cpp says so with a 500, and OpenRouter with a 404.
  { kind: 'rejected', words: /support image input|image input is not supported|Unsupported content part type/i, advice: 'Choose a model that reads images and PDFs.' },

  // The prompt was blocked.
  { fault: 'blocked', words: /"code":"content_filter"|ResponsibleAIPolicyViolation|content management policy/ },
  { fault: 'blocked', words: /"code":"invalid_prompt"|violating our usage policy/ },
  { fault: 'blocked', words: /content_policy_violation|result of (our|the) safety system|"code":"(bio|cyber)_policy"|misalignment_policy_violation/ },

  // Loose words, for servers that have no row of their own.
  { kind: 'context', words: /context[ _](length|window|size|limit)|(prompt|input) (is )?too long|prompt exceeds max length|maximum (prompt|model|allowed input) length|exceeds the maximum number of tokens|reduce the length of the messages/i, statuses: NOT_THROTTLED },
  { kind: 'unavailable', words: /(invalid|incorrect)[ _](x-)?api[ _-]key|api key not valid/i, statuses: NOT_THROTTLED },
  { kind: 'unavailable', words: /not a valid model|invalid model|model not exist|model_not_found/i, statuses: NOT_THROTTLED },
  { kind: 'rate-limit', words: /overload|rate[ _]limit|too many requests|server (is )?busy/i, statuses: /^5/ },
];

export const wordingOf = (status: number, body: string): Wording | undefined =>
  WORDINGS.find(({ words, statuses }) => (statuses?.test(String(status)) ?? true) && words.test(body));
