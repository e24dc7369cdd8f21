import { invalid } from '../contract/errors.js';
import { parse } from '../contract/parse.js';
import { defaultApi } from './api.js';
import { findModel } from './models.js';
import { type ModelConfig, modelSchema } from './schema.js';
import { secretsInUrl } from './secrets.js';

type Choice = Partial<Pick<ModelConfig, 'model' | 'baseUrl' | 'api' | 'apiKeyEnv'>>;

type Endpoint = Partial<Pick<ModelConfig, 'api' | 'baseUrl' | 'apiKeyEnv' | 'headers' | 'package'>>;

/** Each vendor reads `<prefix>_API_KEY`, and sends it to `<prefix>_BASE_URL` if that is set. */
const VENDORS = [
  { prefix: 'ANTHROPIC', ids: /^claude-/, url: 'https://api.anthropic.com' },
  { prefix: 'OPENAI', ids: /^(gpt-\d|chatgpt-|o\d|ft:)/, url: 'https://api.openai.com/v1' },
  { prefix: 'DEEPSEEK', ids: /^deepseek-[^:/]*$/, url: 'https://api.deepseek.com' },
  { prefix: 'GEMINI', ids: /^gemini-/, url: 'https://generativelanguage.googleapis.com/v1beta/openai' },
  { prefix: 'XAI', ids: /^grok-/, url: 'https://api.x.ai/v1' },
  { prefix: 'OPENROUTER', ids: /\//, url: 'https://openrouter.ai/api/v1' },
];

const endpointOf = ({ prefix, url }: (typeof VENDORS)[number]): Endpoint & { apiKeyEnv: string } => ({
  api: prefix === 'ANTHROPIC' ? 'anthropic' : undefined,
  baseUrl: process.env[`${prefix}_BASE_URL`] || url,
  apiKeyEnv: `${prefix}_API_KEY`,
});

/** The model that the flags mean. `current` is the one that would be used without them. */
export function chooseModel(
  models: Record<string, ModelConfig>,
  current: ModelConfig | undefined,
  choice: Choice,
): ModelConfig {
  const configured = choice.model === undefined ? current : configuredAs(models, choice.model);
  const model = configured?.model ?? choice.model;
  if (!model) throw invalid('Name the model too, with --model.');

  const endpoint = choice.baseUrl
    ? endpointAt(choice.baseUrl, Object.values(models), configured)
    : (configured ?? endpointFor(model, current, choice.apiKeyEnv));
  if (choice.apiKeyEnv && !process.env[choice.apiKeyEnv]) {
    throw invalid('--api-key-env takes the name of an environment variable that is set, such as OPENAI_API_KEY.');
  }
  return parse(modelSchema, {
    ...configured,
    model,
    baseUrl: endpoint.baseUrl,
    headers: endpoint.headers,
    package: endpoint.package,
    api: choice.api ?? endpoint.api,
    apiKeyEnv: choice.apiKeyEnv ?? endpoint.apiKeyEnv,
  });
}

/** Those of `names` that the config lacks, but that are the ids of a vendor whose key is set. */
export function vendorModels(names: string[], models: Record<string, ModelConfig>): Record<string, ModelConfig> {
  const isServed = (name: string): boolean =>
    VENDORS.some((vendor) => vendor.ids.test(name) && process.env[endpointOf(vendor).apiKeyEnv]);
  const added = names.filter((name) => !findModel({ models }, name) && isServed(name));
  return Object.fromEntries(added.map((model) => [model, chooseModel(models, undefined, { model })]));
}

/** Unlike an agent's, an alias that someone types must not fall back to an unrelated default. */
function configuredAs(models: Record<string, ModelConfig>, name: string): ModelConfig | undefined {
  const found = findModel({ models }, name);
  if (Object.hasOwn(models, name) || found?.model.toLowerCase().includes(name.toLowerCase())) return found;
  if (/^(haiku|sonnet|opus)$/i.test(name)) {
    throw invalid(`--model: No configured model fits "${name}". Give a full id, or use --provider claude-code.`);
  }
  return undefined;
}

/** A key and headers go only to the server that they are known to be for. */
function endpointAt(baseUrl: string, models: ModelConfig[], configured: ModelConfig | undefined): Endpoint {
  const url = /^https?:\/\//i.test(baseUrl) && URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
  if (!url) throw invalid('--base-url: Expected a URL such as http://127.0.0.1:8080/v1.');
  if (url.username || secretsInUrl(url).some(Boolean)) {
    throw invalid('--base-url is kept with the run, so it may hold no password or key. Use --api-key-env.');
  }
  const vendors = VENDORS.map(endpointOf).filter(({ apiKeyEnv }) => process.env[apiKeyEnv]);
  const known = [...(configured ? [configured] : []), ...models, ...vendors].find(
    (endpoint) => endpoint.baseUrl && URL.canParse(endpoint.baseUrl) && new URL(endpoint.baseUrl).origin === url.origin,
  );
  if (!known) return { api: configured?.api === 'anthropic' ? 'anthropic' : undefined, baseUrl };
  // If the API was inferred from the known address, it is inferred again, since the new one may have another path.
  return { ...known, api: known.api && known.api !== defaultApi(known) ? known.api : undefined, baseUrl };
}

function endpointFor(model: string, current: ModelConfig | undefined, keyVariable: string | undefined): Endpoint {
  const vendor = VENDORS.find(({ ids }) => ids.test(model));
  const usual = vendor && endpointOf(vendor);
  if (usual && process.env[keyVariable ?? usual.apiKeyEnv]) return usual;
  if (current) return current;
  const { OPENAI_BASE_URL, OPENAI_API_KEY } = process.env;
  if (OPENAI_BASE_URL) return { baseUrl: OPENAI_BASE_URL, apiKeyEnv: OPENAI_API_KEY ? 'OPENAI_API_KEY' : undefined };
  throw invalid(
    usual
      ? `--model ${model} needs ${usual.apiKeyEnv} in the environment, or the --base-url of a server that has it.`
      : `--model: Nothing says where "${model}" is served. Add --base-url, and --api-key-env if it needs a key.`,
  );
}
