import { isAzureHost, isOpenAiHost } from '../config/api.js';
import type { ModelConfig } from '../config/schema.js';
import { configuredHeaders } from './headers.js';
import { endpoint, type WireFormat } from './model.js';

interface Address extends Pick<WireFormat, 'url' | 'headers'> {
  /** What the body calls the model. On Azure that is its deployment. */
  model: string;
  /** The server is OpenAI's or Azure's own, and not one that is only compatible. */
  isOpenAi: boolean;
}

export function openAiAddress(
  config: ModelConfig,
  apiKey: string | undefined,
  api: 'chat/completions' | 'responses',
): Address {
  const url = endpoint(config.baseUrl ?? 'https://api.openai.com/v1', (path) =>
    path.replace(/\/(chat\/completions|responses)$/, ''),
  );
  let base = url.pathname.replace(/\/$/, '');
  let { model } = config;
  const isAzure = isAzureHost(url);
  if (isAzure) {
    const deployment = /^\/openai\/deployments\/([^/]+)$/.exec(base)?.[1];
    // Responses has no route under a deployment, and the version that came with such an address may predate it.
    if (deployment && api === 'responses') {
      [base, model] = ['', deployment];
      url.searchParams.delete('api-version');
    }
    if (base === '' || base === '/openai') {
      base = api === 'responses' && /^\d/.test(url.searchParams.get('api-version') ?? '') ? '/openai' : '/openai/v1';
    }
  }
  url.pathname = `${base}/${api}`;
  // Azure takes a key in a header of its own, and an Entra token, which is a JWT, as a bearer.
  const key =
    isAzure && !apiKey?.startsWith('eyJ') ? { 'api-key': `${apiKey}` } : { authorization: `Bearer ${apiKey}` };
  const headers = { ...(apiKey && key), ...configuredHeaders(config) } as Record<string, string>;
  return { url, headers, model, isOpenAi: isAzure || isOpenAiHost(url) };
}
