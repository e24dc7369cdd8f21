import type { Config } from '../../src/config/schema.js';
import { invalid } from '../../src/contract/errors.js';
import { baseEnvironment } from '../../src/process/environment.js';
import { findExecutable } from '../../src/process/executable.js';
import type { Offer } from './offers.js';

/** A worker may share its config file with submitters. It does not pass tasks on, so the cluster providers are left out. */
export function workerConfig(config: Config): Config {
  const isLocal = (name: string): boolean => config.providers[name]?.type !== 'cluster';
  const local = Object.entries(config.providers).filter(([name]) => isLocal(name));
  return {
    ...config,
    providers: Object.fromEntries(
      local.map(([name, settings]) => [name, { ...settings, fallback: settings.fallback.filter(isLocal) }]),
    ),
    defaultProvider: isLocal(config.defaultProvider) ? config.defaultProvider : 'spawn',
    routes: config.routes.filter(({ provider }) => isLocal(provider)),
  };
}

export function offerOf(
  { models, providers, defaultProvider, sandbox, network }: Config,
  tools: readonly string[],
): Offer {
  const isInstalled = (command: string): boolean => findExecutable(command, baseEnvironment()) !== undefined;
  const usable = {
    ...(Object.keys(models).length > 0 && { spawn: true }),
    ...(isInstalled('codex') && { codex: false }),
    ...(isInstalled('claude') && { 'claude-code': false }),
    ...Object.fromEntries(Object.entries(providers).map(([name, settings]) => [name, !('env' in settings)])),
  };
  if (Object.keys(usable).length === 0) {
    throw invalid('This worker has no model and no agent, so it could run nothing. Give it --model, or a config.');
  }
  const ids = Object.entries(models).map(([name, { model }]) => [name, model]);
  return { providers: usable, defaultProvider, models: Object.fromEntries(ids), sandbox, network, tools: [...tools] };
}
