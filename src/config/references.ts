import { unknownName } from '../contract/parse.js';
import type { ValidationIssue } from '../contract/tool.js';
import { findModel } from './models.js';
import { providersOf } from './providers.js';
import type { Settings } from './schema.js';

export function brokenReferences(config: Settings): ValidationIssue[] {
  const issues: ValidationIssue[] = [];
  for (const [name, { type, model, fallback }] of Object.entries(config.providers)) {
    // An external agent has models of its own.
    if ((type === 'spawn' || type === 'fork') && model && !findModel(config, model)) {
      const message = unknownName('model', model, Object.keys(config.models));
      issues.push({ path: ['providers', name, 'model'], message });
    }
    if (fallback.includes(name)) {
      issues.push({ path: ['providers', name, 'fallback'], message: 'A provider cannot be its own fallback.' });
    }
  }
  for (const [name, model] of Object.entries(config.models)) {
    if (model.api === 'ai-sdk' && !model.package) {
      const message = 'An ai-sdk model needs a package, such as "@ai-sdk/google".';
      issues.push({ path: ['models', name], message });
    }
    if (model.apiKeyEnv && !/^[A-Za-z_]\w*$/.test(model.apiKeyEnv)) {
      const message = 'Expected the name of an environment variable, such as OPENAI_API_KEY, not the key itself.';
      issues.push({ path: ['models', name, 'apiKeyEnv'], message });
    }
  }
  for (const [name, { command, url }] of Object.entries(config.mcpServers)) {
    if (!command === !url) issues.push({ path: ['mcpServers', name], message: 'Expected either a command or a url.' });
  }
  return issues;
}

/** Only a front door may refuse these, since a program can register more providers later. */
export function unknownProviders(config: Settings): ValidationIssue[] {
  const known = [...providersOf(config).keys()];
  const uses = [
    { name: config.defaultProvider, path: ['defaultProvider'] },
    ...config.routes.map(({ provider }, index) => ({ name: provider, path: ['routes', index, 'provider'] })),
    ...Object.entries(config.providers).flatMap(([provider, { fallback }]) =>
      fallback.map((name, index) => ({ name, path: ['providers', provider, 'fallback', index] })),
    ),
  ];
  return uses
    .filter(({ name }) => !known.includes(name))
    .map(({ name, path }) => ({ path, message: unknownName('provider', name, known) }));
}
