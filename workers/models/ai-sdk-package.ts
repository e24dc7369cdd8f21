import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { fetch, type RequestInit } from 'undici';
import type { ModelConfig } from '../../src/config/schema.js';
import { connectionsTo } from './connections.js';

type Provider = ((id: string) => unknown) & { languageModel?: (id: string) => unknown };

/** The language model that a provider package's `create…` function, or a user's default export, makes. */
export async function loadModel(config: ModelConfig, apiKey: string | undefined): Promise<unknown> {
  const { package: name = '', baseUrl, model, stallTimeout } = config;
  const path = createRequire(import.meta.url).resolve(name);
  const exported: Record<string, unknown> = await import(pathToFileURL(path).href);
  const create = Object.entries(exported).find(([key]) => /^create[A-Z]/.test(key))?.[1];
  // `name` and `includeUsage` are for @ai-sdk/openai-compatible.
  const compatible = name.includes('openai-compatible') && { name: 'compatible', includeUsage: true };
  const settings = { apiKey, baseURL: baseUrl, fetch: watchedFetch(Math.ceil(stallTimeout)), ...compatible };
  const provider: Provider | undefined = typeof create === 'function' ? create(settings) : exported.default;
  if (provider?.languageModel) return provider.languageModel(model);
  return typeof provider === 'function' ? provider(model) : provider;
}

/** Gives a package our connections, proxies and sense of silence. */
function watchedFetch(timeout: number): (url: string, init: RequestInit) => Promise<unknown> {
  return (url, init) => {
    const dispatcher = connectionsTo(new URL(url)).compose(
      (dispatch) => (request, handler) =>
        dispatch({ ...request, headersTimeout: timeout, bodyTimeout: timeout }, handler),
    );
    return fetch(url, { ...init, dispatcher });
  };
}
