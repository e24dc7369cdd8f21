export const isOpenAiHost = ({ hostname }: URL): boolean => /(^|\.)api\.openai\.com$/.test(hostname);

export const isAzureHost = ({ hostname }: URL): boolean =>
  /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$|\.api\.cognitive\.microsoft\.com$/.test(hostname);

/** Fields of a chat completion that the Responses API refuses. */
const CHAT_ONLY = [
  ...['reasoning_effort', 'max_tokens', 'max_completion_tokens', 'response_format', 'verbosity', 'seed', 'stop', 'n'],
  ...['frequency_penalty', 'presence_penalty', 'logit_bias', 'logprobs', 'prediction', 'modalities', 'audio'],
  'web_search_options',
];

/** The API of a model that names none. OpenAI's current models take tools only through Responses. */
export function defaultApi(model: { baseUrl?: string; options?: object }): 'openai-chat' | 'openai-responses' {
  const url = new URL(model.baseUrl ?? 'https://api.openai.com');
  const path = url.pathname.replace(/\/+$/, '');
  if (path.endsWith('/responses')) return 'openai-responses';
  const isForChat =
    /\/chat\/completions$|^\/openai\/deployments\/|^\/models$/.test(path) ||
    CHAT_ONLY.some((field) => field in (model.options ?? {}));
  return (isOpenAiHost(url) || isAzureHost(url)) && !isForChat ? 'openai-responses' : 'openai-chat';
}
