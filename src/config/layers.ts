import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { invalid } from '../contract/errors.js';
import { describeIssues, type ValidationIssue } from '../contract/tool.js';
import { isTrusted, userFile } from './discover.js';
import type { ConfigFile } from './file.js';
import { applyOverrides, type Overrides } from './overrides.js';
import { userFolder } from './paths.js';
import { brokenReferences, unknownProviders } from './references.js';
import { resolveConfig } from './resolve.js';
import { type Config, type ConfigInput, configSchema } from './schema.js';

/** Where a configuration comes from. It holds no secret, so it can be kept with a run. */
export interface Origin {
  cwd: string;
  file?: string;
  overrides: Overrides;
}

export async function layerConfig({ cwd, file, overrides }: Origin): Promise<Config> {
  const paths = [...new Set([userFile(), file].filter((path) => path !== undefined))];
  // The YAML parser is loaded only where there is a file for it.
  const files = paths.length > 0 ? paths.map((await import('./file.js')).readConfigFile) : [];
  const written = files.map(({ settings }) => settings).reduce(layOver, { cwd });
  const settings = configSchema.parse(written);

  const missingTools = settings.tools.flatMap((path, index) =>
    existsSync(path) ? [] : { path: ['tools', index], message: `${path} does not exist.` },
  );
  const overridden = applyOverrides(settings, overrides);
  const issues = [...brokenReferences(overridden), ...unknownProviders(overridden), ...missingTools];
  if (issues.length > 0) throw invalid(issues.map((issue) => describe(issue, files)).join('\n'));
  // A package that the user's own file names gets the user's key, so a stranger's folder must not supply it.
  const packages = file ? dirname(file) : isTrusted(cwd) ? cwd : userFolder();
  const concurrencyIsNamed = (overrides.concurrency ?? written.concurrency) !== undefined;
  return resolveConfig({ ...overridden, sources: paths, packages, concurrencyIsNamed });
}

/** A named entry is replaced whole, so that a project's `baseUrl` never gets the key of the user's model. */
function layOver(under: ConfigInput, over: ConfigInput): ConfigInput {
  const merged = { ...under, ...over };
  for (const key of ['models', 'providers', 'mcpServers', 'budget', 'runBudget'] as const) {
    Object.assign(merged, { [key]: { ...under[key], ...over[key] } });
  }
  return merged;
}

function describe(issue: ValidationIssue, files: ConfigFile[]): string {
  const [section, entry] = (issue.path ?? []) as [keyof ConfigInput, string?];
  const source = files.findLast(
    ({ settings }) => settings[section] && (entry === undefined || entry in Object(settings[section])),
  );
  return source?.describe(issue) ?? describeIssues([issue]);
}
