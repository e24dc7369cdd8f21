import type { Config, ModelConfig } from './schema.js';

const FAMILIES = new Map([
  ['haiku', 'haiku'],
  ['sonnet', 'sonnet'],
  ['opus', 'opus'],
  ['opusplan', 'opus'],
  ['fable', 'fable'],
]);

export function findModel({ models }: Pick<Config, 'models'>, name: string): ModelConfig | undefined {
  if (Object.hasOwn(models, name)) return models[name];
  // The default comes first, so that it wins wherever it fits.
  const candidates = [...(models.default ? [models.default] : []), ...Object.values(models)];
  const exact = candidates.find(({ model }) => model === name);
  if (exact) return exact;

  const alias = name.toLowerCase().replace(/\[1m\]$/, '');
  if (alias === 'inherit' || alias === 'default') return models.default;
  const family = FAMILIES.get(alias);
  if (!family) return undefined;
  return models[family] ?? candidates.find(({ model }) => model.toLowerCase().includes(family)) ?? models.default;
}
