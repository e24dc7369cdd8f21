import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fetch } from 'undici';
import { anthropicDialect } from '../../../workers/models/anthropic-request.js';
import { connectionsTo } from '../../../workers/models/connections.js';
import { openAiDialect } from '../../../workers/models/openai-request.js';
import type { ModelConfig } from '../../config/schema.js';
import { messageOf } from '../../contract/errors.js';
import type { Finding } from './finding.js';

const TIMEOUT_MS = 15_000;

/** Asks a model's server for its list of models, which costs no tokens. */
export async function checkModel(name: string, model: ModelConfig, folder: string): Promise<Finding> {
  const key = model.apiKeyEnv && process.env[model.apiKeyEnv]?.trim();
  const found = (about: string, problem: string | undefined): Finding => ({
    kind: 'model',
    name,
    status: problem ? 'broken' : 'ok',
    about,
    problem,
  });
  const noKey = model.apiKeyEnv && !key ? `${model.apiKeyEnv} is not set; put the key in that variable.` : undefined;
  if (model.api === 'ai-sdk') {
    return found(`${model.model} through ${model.package}, not contacted`, noKey ?? missingPackage(model, folder));
  }
  const dialectOf = model.api === 'anthropic' ? anthropicDialect : openAiDialect;
  const { url, headers } = dialectOf(model, key, { system: '', tools: [] });
  url.pathname = url.pathname.replace(/(chat\/completions|messages)$/, 'models');
  return found(`${model.model} at ${url.origin}`, noKey ?? (await unreachable(url, headers, model)));
}

async function unreachable(url: URL, headers: Record<string, string>, model: ModelConfig): Promise<string | undefined> {
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    // A redirect must not carry the key to another server.
    const { status, body } = await fetch(url, { headers, signal, redirect: 'manual', dispatcher: connectionsTo(url) });
    await body?.cancel();
    if (status === 401) {
      const fix = model.apiKeyEnv ? `check ${model.apiKeyEnv}` : 'name the variable that holds one in apiKeyEnv';
      return `The server wants a valid key (HTTP 401); ${fix}.`;
    }
    // Not every server has the list, or lets every key read it.
    return status >= 500 && status !== 501 ? `The server is failing (HTTP ${status}); try again later.` : undefined;
  } catch (error) {
    const cause = (error as { cause?: NodeJS.ErrnoException }).cause;
    return `The server cannot be reached (${cause?.code ?? messageOf(cause ?? error)}); start it, or correct baseUrl.`;
  }
}

function missingPackage({ package: name = '' }: ModelConfig, folder: string): string | undefined {
  const isMissing = (from: string): boolean => {
    try {
      return !createRequire(from).resolve(name);
    } catch (error) {
      // A package for `import` only is there, although it exports nothing to `require`.
      return (error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND';
    }
  };
  return [join(folder, 'package.json'), import.meta.url].every(isMissing)
    ? `Run \`npm install ${name}\` in ${folder}.`
    : undefined;
}
