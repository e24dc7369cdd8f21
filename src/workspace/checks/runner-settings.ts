// A test runner's settings say which tests run, and whether a failure counts. Some share a file with other things.
import { posix } from 'node:path';
import { globMatcher } from '../../util/files/paths.js';
import { packageIn } from './package-scripts.js';

/** Not any ending, since Vite writes a passing copy of its config with a longer name. */
const CODE = '{js,ts,mjs,mts,cjs,cts,json}';

/** By the word that runs it, the names of the files that it reads, in any folder. */
const RUNNERS: Record<string, string[]> = {
  pytest: ['{,.}pytest.{ini,toml}', 'conftest.py', 'pyproject.toml', 'setup.cfg', 'tox.ini'],
  vitest: [`vitest*.{config,workspace}.${CODE}`, `vite.config.${CODE}`],
  jest: [`jest*.config.${CODE}`, 'package.json'],
  mocha: ['.mocharc.*', 'package.json'],
  playwright: [`playwright*.config.${CODE}`],
  rspec: ['.rspec'],
  phpunit: ['phpunit.{xml,xml.dist,dist.xml}'],
};

/** Other projects' settings lie in these, and builds' copies of this one's. */
const NOT_THE_PROJECTS = /(^|\/)(\.[^/]+|node_modules|site-packages|vendor|target|build|dist)(\/|$)/;
const TEST_FILE =
  /(^|\/)(tests?|__tests__|spec)\/|(^|[/._-])(tests?|spec)([._-][^/]*)?\.(py|rb|[cm]?[jt]sx?)$|Test\.php$/;

/** The lines from a section's title to the next, for pytest's sections. */
const PYTEST_SECTION = /^\[ *(?:tool[.:])?pytest\b.*(?:\n(?!\[).*)*/gm;
/** A statement at the top of a Python file, with its decorators and all that is indented under it. */
const PYTHON_STATEMENT = /^(?:@.*\n(?:[\s)].*\n)*)*\S.*(?:\n(?![^\s)\]}]).*)*/gm;
const STEERS_PYTEST = /\bpytest_\w+ *[(=]|collect_ignore|autouse|\b(skip|xfail|importorskip|_?exit)\(/;

/** Globs for the names of the settings of each runner that this text mentions. */
export const settingsOfRunnersIn = (text: string): string[] => [
  ...new Set(Object.entries(RUNNERS).flatMap(([word, names]) => (new RegExp(`\\b${word}\\b`).test(text) ? names : []))),
];

/** Those whose whole file may be given up, when a task has to mend it. */
export const RUNNER_SETTINGS = Object.values(RUNNERS)
  .flat()
  .filter((name) => name !== 'package.json');

export const mayHoldSettings = (folder: string): boolean => !NOT_THE_PROJECTS.test(folder);

export function settingsMatcher(names: string[]): (path: string) => boolean {
  if (names.length === 0) return () => false;
  const matches = globMatcher(names);
  return (path) => matches(posix.basename(path)) && (!path.includes('/') || mayHoldSettings(posix.dirname(path)));
}

/** In a project with no tests yet, the settings are for a task to write. */
export const isTestFile = (path: string): boolean => TEST_FILE.test(path);

/** The part of such a file that is a runner's. It is empty if there is none. */
export function settingsIn(path: string, written: string): string {
  const name = posix.basename(path);
  const text = written.replaceAll('\r\n', '\n');
  const joined = (parts: string[]): string => parts.map((part) => part.replace(/^\s*#.*$/gm, '').trim()).join('\n');
  if (name === 'package.json') {
    const { jest, mocha } = packageIn(text);
    return (jest ?? mocha) === undefined ? '' : JSON.stringify({ jest, mocha });
  }
  if (name === 'conftest.py')
    return joined((text.match(PYTHON_STATEMENT) ?? []).filter((statement) => STEERS_PYTEST.test(statement)));
  if (/^(pyproject\.toml|setup\.cfg|tox\.ini)$/.test(name)) return joined(text.match(PYTEST_SECTION) ?? []);
  if (name.startsWith('vite.')) return testOptionsIn(text);
  // Even an empty file counts, since it takes the place of another.
  return `${name}\n${text}`;
}

/** The value of `test` in Vite's config. If that is not written in place, it could come from anywhere in the file. */
function testOptionsIn(text: string): string {
  const key = /[{,\n]\s*["']?test["']?\s*(:\s*\{|[:,}])/.exec(text);
  if (!key) return '';
  let depth = 0;
  const rest = text.slice(key.index + key[0].length - 1);
  for (const { 0: brace, index } of rest.startsWith('{') ? rest.matchAll(/[{}]/g) : []) {
    depth += brace === '{' ? 1 : -1;
    if (depth === 0) return rest.slice(0, index + 1);
  }
  return text;
}
