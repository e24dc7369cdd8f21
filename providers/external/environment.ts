import {
  baseEnvironment,
  namedEnvironment,
  networkEnvironment,
  pickEnvironment,
} from '../../src/process/environment.js';
import type { AgentInfo, AgentSpec, ExternalSettings } from './types.js';

const isKeyName = (name: string): boolean => /(KEY(_ID)?|TOKEN(_BEDROCK)?|SECRET|PASSWORD|PASSPHRASE)$/i.test(name);

/** An agent gets its own vendor's variables and what its provider names, and nothing else of ours. */
export function agentEnvironment(
  { variables }: Pick<AgentInfo, 'variables'>,
  { env, passEnv }: ExternalSettings,
): Record<string, string> {
  // A provider with a key of its own may point at another server, which must not get the user's usual key as well.
  const hasOwnKey = [...Object.keys(env), ...passEnv].some((name) => isKeyName(name) && isVendors(name));
  const vendors = Object.entries(pickEnvironment(variables)).filter(([name]) => !(hasOwnKey && isKeyName(name)));

  return {
    ...baseEnvironment(),
    ...networkEnvironment(),
    ...Object.fromEntries(vendors),
    ...namedEnvironment(passEnv),
    ...env,
  };

  function isVendors(name: string): boolean {
    return variables.some((pattern) => new RegExp(`^(?:${pattern})$`).test(name));
  }
}

/** The agent's variables that its commands do not get: keys and, in a sandbox, all that our own tools would not get. */
export function withheldFrom({ config, policy }: AgentSpec, env: Record<string, string>): string[] {
  const kept = new Set([...Object.keys(baseEnvironment()), 'PATH', 'HOME', ...config.toolEnv]);
  const names = Object.keys(env).filter((name) => /^(?!OFFSHOOT_)[a-z_]\w*$/i.test(name) && !kept.has(name));
  return policy.sandbox === 'full-access' ? names.filter(isKeyName) : names;
}
