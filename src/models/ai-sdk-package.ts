import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import { fetch, type RequestInit } from 'undici';
import type { ModelConfig } from '../config/schema.js';
import { messageOf } from '../util/errors.js';
import { connectionsTo } from './connections.js';
import { ModelError } from './model.js';

/** In what Offshoot uses, v4 differs from v3 only in how a file's data is given, and in its `reasoning` option. */
export type SdkModel = Omit<LanguageModelV3, 'specificationVersion'> & { specificationVersion: 'v3' | 'v4' };

type Provider = ((id: string) => unknown) & { languageModel?: (id: string) => unknown };

/** Why a model's package cannot be used. It loads the package, and so runs its code, but contacts no server. */
export function packageProblem(config: ModelConfig, apiKey?: string): Promise<string | undefined> {
  return loadModel(config, apiKey).then(() => undefined, messageOf);
}

export async function loadModel(config: ModelConfig, apiKey: string | undefined): Promise<SdkModel> {
  const unusable = (why: string): ModelError =>
    new ModelError({ kind: 'unavailable', message: `Cannot use ${config.package}: ${why}` });
  const model = (await makeModel(config, apiKey).catch((error) => {
    const advice = /MODULE_NOT_FOUND/.test(error?.code) ? '; install it beside the config file.' : '';
    throw unusable(`${messageOf(error).split('\n')[0]}${advice}`);
  })) as SdkModel | undefined;
  const version: string = model?.specificationVersion ?? 'none';
  if (model && (version === 'v3' || version === 'v4')) return model;
  throw unusable(`its model has specification ${version}; install a release for specification v4 or v3.`);
}

async function makeModel(config: ModelConfig, apiKey: string | undefined): Promise<unknown> {
  const { package: name = '', baseUrl, model, stallTimeout } = config;
  const exported: Record<string, unknown> = await import(isAbsolute(name) ? pathToFileURL(name).href : name);
  const create = Object.entries(exported).find(([key]) => /^create[A-Z]/.test(key))?.[1];
  // `name` and `includeUsage` are for @ai-sdk/openai-compatible.
  const compatible = name.includes('openai-compatible') && { name: 'compatible', includeUsage: true };
  const settings = { apiKey, baseURL: baseUrl, fetch: watchedFetch(Math.ceil(stallTimeout)), ...compatible };
  const provider: Provider | undefined = typeof create === 'function' ? create(settings) : exported.default;
  if (provider?.languageModel) return provider.languageModel(model);
  return typeof provider === 'function' ? provider(model) : provider;
}

/** Gives a package our connections, proxies and `stallTimeout`. */
function watchedFetch(timeout: number): (url: string, init: RequestInit) => Promise<unknown> {
  return (url, init) => {
    const dispatcher = connectionsTo(new URL(url)).compose(
      (dispatch) => (request, handler) =>
        dispatch({ ...request, headersTimeout: timeout, bodyTimeout: timeout }, handler),
    );
    return fetch(url, { ...init, dispatcher });
  };
}
