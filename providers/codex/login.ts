import { join } from 'node:path';
import type { Login } from '../../src/contract/backend.js';
import { attempt } from '../../src/util/errors.js';
import { readIfThere } from '../../src/util/files/io.js';
import { realOrSame } from '../../src/util/files/paths.js';
import { homeOf } from '../external/files.js';
import type { AgentSpec } from '../external/types.js';
import type { AccountState, UserConfig } from './protocol.js';

const OPENAI = 'https://api.openai.com/v1';
/** Codex renews a token this long before it expires. */
const RENEWAL_MS = 5 * 60_000;

/** Where a thread's model calls go. With no `provider`, Codex's own settings decide. */
export interface Endpoint {
  provider?: object;
  /** Absent if there is neither a login nor a key. */
  login?: Login;
}

const readOwn = (env: Record<string, string>, name: string): string =>
  readIfThere(realOrSame(join(env.CODEX_HOME ?? join(homeOf({ env }), '.codex'), name)));

export async function cloudVariables(env: Record<string, string>): Promise<string[]> {
  return /^\s*model_provider\s*=\s*["']amazon-bedrock/m.test(readOwn(env, 'config.toml')) ? ['AWS_\\w+'] : [];
}

/** Codex has no lock to show that. But it renews a token that is due before its first model call. */
export function isRenewingLogin({ env }: AgentSpec, hasCalledModel: boolean): boolean {
  if (hasCalledModel) return false;
  const expiry = attempt(() => {
    const [, claims] = JSON.parse(readOwn(env, 'auth.json')).tokens.access_token.split('.');
    return JSON.parse(Buffer.from(claims, 'base64url').toString()).exp * 1000;
  });
  return expiry !== undefined && expiry < Date.now() + RENEWAL_MS;
}

/** The app server reads no key and no address from its environment, so they become a model provider. */
export function endpointOf({ env, settings }: AgentSpec, config: UserConfig, state: AccountState): Endpoint {
  const own = (name: string): boolean => name in settings.env || settings.passEnv.includes(name);
  const chosen = config.model_provider ?? 'openai';
  // Variables in the shell are about OpenAI's provider, and may be meant for other programs.
  if (chosen !== 'openai' && !own('OPENAI_BASE_URL')) {
    return { login: state.requiresOpenaiAuth ? storedLogin(state) : paid(`the model provider "${chosen}"`) };
  }
  const address = env.OPENAI_BASE_URL;
  const prefersKey = address || !state.account || own('OPENAI_API_KEY');
  const key = ['CODEX_API_KEY', ...(prefersKey ? ['OPENAI_API_KEY'] : [])].find((name) => env[name]);
  if (!key && !address) return { login: storedLogin(state) };

  // Such a provider is never sent the stored login, which is for OpenAI alone.
  const provider = {
    name: address ? 'OPENAI_BASE_URL' : 'OpenAI',
    base_url: address || config.openai_base_url || OPENAI,
    env_key: key,
    env_http_headers: { 'OpenAI-Organization': 'OPENAI_ORGANIZATION', 'OpenAI-Project': 'OPENAI_PROJECT' },
  };
  const parts = [key && `the API key from ${key}`, address && 'the server in OPENAI_BASE_URL'].filter(Boolean);
  const unused = state.account?.type === 'chatgpt' ? ', not the subscription that it is signed in to' : '';
  return { provider, login: paid(parts.join(' at ') + unused) };
}

const paid = (name: string): Login => ({ name, subscription: false });

function storedLogin({ account }: AccountState): Login | undefined {
  if (account?.type !== 'chatgpt') return account ? paid('the API key that it is signed in with') : undefined;
  const plan = account.planType ?? 'unknown';
  return plan.includes('usage_based')
    ? paid(`the ChatGPT account (${plan})`)
    : { name: `the ChatGPT subscription (${plan})`, subscription: true };
}
