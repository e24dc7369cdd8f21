import { filledHeaders } from '../../config/headers.js';
import type { ModelConfig } from '../../config/schema.js';
import { connectionsTo, proxyProblem } from '../../models/connections.js';
import { messageOf } from '../../util/errors.js';
import type { Finding, Verdict } from './finding.js';
import { checkListing } from './listing.js';
import { addressOf, ModelServer } from './model-server.js';

export async function checkModel(name: string, model: ModelConfig): Promise<Finding> {
  const place =
    model.api === 'ai-sdk' ? `through ${model.package}, not contacted` : `at ${addressOf(model).url.origin}`;
  const verdict = await examine(model).catch((error: unknown): Verdict => ({ problem: messageOf(error) }));
  return {
    kind: 'model',
    name,
    status: verdict.problem ? 'broken' : 'ok',
    about: `${model.model} ${place}`,
    ...verdict,
  };
}

async function examine(written: ModelConfig): Promise<Verdict> {
  const key = written.apiKeyEnv && process.env[written.apiKeyEnv]?.trim();
  if (written.apiKeyEnv && !key) return { problem: `${written.apiKeyEnv} is not set; put the key in that variable.` };
  const model = { ...written, headers: filledHeaders(written.headers) };
  if (model.api !== 'ai-sdk') return checkListing(new ModelServer(model, key));

  const { packageProblem } = await import('../../models/ai-sdk-package.js');
  // This throws if the address needs a proxy, and that is malformed. A package's own address always needs it.
  if (model.baseUrl) connectionsTo(new URL(model.baseUrl));
  return { problem: (await packageProblem(model, key)) ?? (model.baseUrl ? undefined : proxyProblem()) };
}
