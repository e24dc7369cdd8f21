import { type Config, type ProviderConfig, providerSchema } from './schema.js';

/** These need no entry in the config. The two agents use their own logins, where they are installed. */
const BUILT_IN = Object.fromEntries(
  ['spawn', 'fork', 'codex', 'claude-code'].map((type) => [type, providerSchema.parse({ type })]),
);

export const providersOf = (config: Config): [name: string, settings: ProviderConfig][] =>
  Object.entries({ ...BUILT_IN, ...config.providers });
