import { posix } from 'node:path';
import type { ProjectFiles } from './problem.js';

/** `files` are a worktree's, from its `top`. The command ran in the folder `prefix`. */
export function projectFiles(files: string[], prefix: string, top: string): ProjectFiles {
  const all = new Set(files);
  const byName = new Map<string, string[]>();
  for (const file of files) {
    const name = posix.basename(file);
    (byName.get(name) ?? byName.set(name, []).get(name))?.push(file);
  }

  function fromTop(path: string): string[] {
    const namesakes = byName.get(posix.basename(path));
    if (!namesakes) return [];
    if (path.startsWith('/')) return [posix.relative(top, path)].filter((file) => all.has(file));
    // A workspace's tool prints paths from the workspace's top, or from one package's folder.
    const end = posix.normalize(path);
    const exact = [posix.join(prefix, path), end].filter((file) => all.has(file));
    return [...new Set([...exact, ...namesakes.filter((file) => file.endsWith(`/${end}`))])];
  }
  const fromFolder = (file: string): string => posix.relative(`/${prefix}`, `/${file}`);
  return {
    named: (path) => fromTop(path.replace(/^file:\/\//, '')).map(fromFolder),
    endingIn: (ending) => files.filter((file) => file.endsWith(ending)).map(fromFolder),
  };
}

/** The one file that a printed path means, if that can be told. */
export function fileNamed(path: string, files: ProjectFiles): string | undefined {
  const [first, second] = files.named(path);
  const end = posix.normalize(path);
  return second === undefined || first?.replace(/^(\.\.\/)+/, '') === end ? first : undefined;
}

const PLACE = /:\[?\d+|\(\d+(?:,\d+)*\)(?=\s?:)|", line \d+/g;
const MAX_WORDS = 8;

/** The first `path:line` or `path(line,col)` in a line that is a file of the project, and what follows it. */
export function locationIn(line: string, files: ProjectFiles): { file: string; rest: string } | undefined {
  for (const { index, 0: place } of line.matchAll(PLACE)) {
    const before = line.slice(0, index);
    // A path may have spaces and brackets in it, and a tool may print words before it.
    const starts = [0, ...Array.from(before.matchAll(/[\s("'[]/g), (match) => match.index + 1).slice(-MAX_WORDS)];
    for (const start of starts) {
      const file = fileNamed(before.slice(start), files);
      if (file) return { file, rest: line.slice(index + place.length) };
    }
  }
  return undefined;
}
