import { type ProviderConfig, providerSchema, type Settings } from './schema.js';

/** These need no entry in the config. The two agents use their own logins, where they are installed. */
const BUILT_IN = Object.fromEntries(
  ['spawn', 'fork', 'codex', 'claude-code'].map((type) => [type, providerSchema.parse({ type })]),
);

export const providersOf = ({ providers }: Settings): Map<string, ProviderConfig> =>
  new Map(Object.entries({ ...BUILT_IN, ...providers }));
