import { posix } from 'node:path';
import type { Placed, ProjectFiles, Reader } from './problem.js';

const OF_TEST = /^\s*(?:=== (RUN|CONT|NAME|PAUSE) +|--- (FAIL|PASS|SKIP): )([^\s/]+)/;
const PACKAGE = /^(?:FAIL|ok +)\t(\S+)/;
const TEST_FILE = /([^\s/]+_test\.go):\d+/g;

interface Test {
  at: number;
  lines: string[];
  hasFailed: boolean;
}

/** Each test that failed is one problem, with its subtests. Go prints only a file's name, and its package further down. */
export const goTest: Reader = (lines, files) => {
  const problems: Placed[] = [];
  const tests = new Map<string, Test>();
  let [current, start]: [Test?, number?] = [];
  for (const [at, line = ''] of lines.entries()) {
    const [, , outcome, name] = OF_TEST.exec(line) ?? [];
    const ended = PACKAGE.exec(line)?.[1];
    if (name) {
      current = tests.get(name) ?? { at, lines: [], hasFailed: false };
      current.hasFailed ||= outcome === 'FAIL';
      tests.set(name, current);
      start ??= at;
    } else if (ended) {
      for (const [name, { at, lines, hasFailed }] of tests) {
        const file = hasFailed && fileOf(lines, ended, files);
        if (file) problems.push({ at, file, lines: [`${file}: ${name} fails`, ...lines] });
      }
      if (start !== undefined) lines.fill(undefined, start, at);
      tests.clear();
      [current, start] = [undefined, undefined];
    } else if (line !== 'FAIL') current?.lines.push(line);
  }
  return problems;
};

/** A test that fails without a word is given to its package's first file of tests. */
function fileOf(lines: string[], pkg: string, files: ProjectFiles): string | undefined {
  const names = Array.from(lines.join('\n').matchAll(TEST_FILE), ([, name = '']) => name);
  const candidates = names.length > 0 ? names.flatMap((name) => files.named(name)) : files.endingIn('_test.go');
  const folders = pkg.split('/').reverse();
  // The module's path comes first in the package's, and the module may lie in a folder.
  const fit = (file: string): number => {
    const own = file.includes('/') ? posix.dirname(file).split('/').reverse() : [];
    const shared = own.findIndex((folder, n) => folder !== folders[n]);
    return shared < 0 ? own.length + 0.5 : shared;
  };
  return candidates.toSorted((a, b) => fit(b) - fit(a))[0];
}
