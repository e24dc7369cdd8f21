import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { invalid } from '../contract/errors.js';
import { parse } from '../contract/schema.js';
import { describeIssues } from '../contract/tool.js';
import { absolutePaths, CONFIG_NAMES, userFolder } from './paths.js';
import { brokenReferences } from './references.js';
import { type Config, type ConfigInput, configSchema } from './schema.js';

export { secretsOf } from './secrets.js';

/** Checks a configuration and fills in its defaults. Resolving a `Config` again changes nothing. */
export function resolveConfig(input: ConfigInput & Partial<Pick<Config, 'stateIsNamed' | 'sources'>> = {}): Config {
  const { stateIsNamed, sources = [], ...settings } = input;
  const parsed = parse(configSchema, settings);
  const broken = brokenReferences(parsed);
  if (broken.length > 0) throw invalid(describeIssues(broken));

  const cwd = resolve(parsed.cwd ?? '.');
  const config = absolutePaths(parsed, cwd);
  for (const model of Object.values(config.models)) if (model.package) model.package = installed(model.package, cwd);
  const agents = config.agents ?? [cwd, homedir()].map((folder) => join(folder, '.claude', 'agents'));
  return {
    ...config,
    cwd,
    agents: [...new Set(agents)],
    state: config.state ?? join(cwd, '.offshoot'),
    stateIsNamed: stateIsNamed ?? config.state !== undefined,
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

/** A package in the user's folder wins. Any other is looked for beside Offshoot, when its model is called. */
function installed(name: string, cwd: string): string {
  try {
    return createRequire(join(cwd, 'package.json')).resolve(name);
  } catch {
    return name;
  }
}
