import { join, resolve } from 'node:path';
import { invalid } from '../contract/errors.js';
import { parse } from '../contract/parse.js';
import { describeIssues } from '../contract/tool.js';
import { attempt } from '../util/errors.js';
import { absolutePaths, CONFIG_NAMES, userAgents, userFolder } from './paths.js';
import { brokenReferences } from './references.js';
import { resolvePackage } from './resolve-package.js';
import { type Config, configSchema, type ProgramConfig, type Settings } from './schema.js';

/** Checks a configuration and fills in its defaults. Resolving a `Config` again changes nothing. */
export function resolveConfig(input: ProgramConfig & Partial<Omit<Config, keyof Settings>> = {}): Config {
  if (typeof input !== 'object' || input === null) throw invalid('Expected the config as an object.');
  const {
    stateIsNamed,
    concurrencyIsNamed,
    sources = [],
    hidden = [],
    packages: chosen,
    editor,
    effort,
    tier,
    logger,
    notify,
    toolObjects = [],
    ...settings
  } = input;
  if (logger !== undefined && typeof logger?.isLevelEnabled !== 'function')
    throw invalid('logger: Expected a pino logger.');
  const objects = Array.isArray(settings.tools) ? settings.tools.filter((tool) => typeof tool === 'object') : [];
  const modules = objects.length > 0 ? settings.tools?.filter((tool) => typeof tool !== 'object') : settings.tools;
  const parsed = parse(configSchema, { ...settings, tools: modules });
  const broken = brokenReferences(parsed);
  if (broken.length > 0) throw invalid(describeIssues(broken));

  const cwd = resolve(parsed.cwd ?? '.');
  const config = absolutePaths(parsed, cwd);
  const packages = chosen ?? cwd;
  // A package in the user's folder wins. Any other is looked for beside Offshoot, when its model is called.
  const installed = (name: string): string =>
    attempt(() => resolvePackage(name, join(packages, 'package.json'))) ?? name;
  for (const model of Object.values(config.models)) model.package &&= installed(model.package);
  const agents = config.agents ?? [join(cwd, '.claude', 'agents'), userAgents()];
  return {
    ...config,
    cwd,
    hidden,
    toolObjects: [...toolObjects, ...objects],
    editor,
    effort,
    tier,
    logger,
    notify,
    packages,
    agents: [...new Set(agents)],
    state: config.state ?? join(cwd, '.offshoot'),
    stateIsNamed: stateIsNamed ?? config.state !== undefined,
    concurrencyIsNamed: concurrencyIsNamed ?? settings.concurrency !== undefined,
    sources: [
      ...new Set([
        ...sources,
        ...CONFIG_NAMES.map((name) => join(cwd, name)),
        userFolder(),
        ...config.tools,
        ...agents,
      ]),
    ],
  };
}
