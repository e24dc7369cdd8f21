import { dirname } from 'node:path';
import { invalid } from '../contract/errors.js';
import { NEEDS_UNIT } from '../contract/parse.js';
import { describeIssues, type ValidationIssue } from '../contract/tool.js';
import { isObject } from '../util/objects.js';
import { absolutePaths } from './paths.js';
import { type ConfigInput, configSchema } from './schema.js';
import { readText, shortPath } from './text.js';
import { withCounts } from './written.js';
import { parseYaml } from './yaml.js';

export interface ConfigFile {
  settings: ConfigInput;
  describe(issue: ValidationIssue): string;
}

export function readConfigFile(file: string): ConfigFile {
  const name = shortPath(file);
  const [yaml, second] = parseYaml(readText(file), name).filter((document) => document.value() !== null);
  if (second) throw invalid(`${name}:${second.lineOf([])}: Expected one document; remove the --- above this line.`);
  const describe = (issue: ValidationIssue & { keys?: string[] }): string => {
    const path = [...(issue.path ?? []), ...(issue.keys?.slice(0, 1) ?? [])] as PropertyKey[];
    return `${name}:${yaml?.lineOf(path) ?? 1}: ${describeIssues([issue])}`;
  };

  const written = yaml?.value() ?? {};
  if (!isObject(written)) throw invalid(describe({ message: 'Expected settings, such as "concurrency: 8".' }));
  // A section whose entries are all commented out is null, and `$schema` is for editors.
  const settings = Object.fromEntries(
    Object.entries(written)
      .filter(([key, value]) => value !== null && key !== '$schema')
      .map(([key, value]) => [key, key === 'budget' || key === 'runBudget' ? withCounts(value) : value]),
  ) as ConfigInput;
  const issues = configSchema.safeParse(settings).error?.issues ?? bareDurations(settings);
  if (issues.length > 0) throw invalid(issues.slice(0, 10).map(describe).join('\n'));
  return { settings: absolutePaths(settings, dirname(file)), describe };
}

function bareDurations({ budget, maxWait, models = {} }: ConfigInput): ValidationIssue[] {
  return [
    { path: ['maxWait'], value: maxWait },
    { path: ['budget', 'timeout'], value: budget?.timeout },
    ...Object.entries(models).map(([name, model]) => ({
      path: ['models', name, 'stallTimeout'],
      value: model.stallTimeout,
    })),
  ].flatMap(({ path, value }) => (typeof value === 'number' ? { path, message: NEEDS_UNIT } : []));
}
