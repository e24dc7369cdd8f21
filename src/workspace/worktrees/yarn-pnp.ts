// Yarn's Plug'n'Play files reach the user's cache by relative paths, which lead nowhere from a worktree's real path.
import { readFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { replaceFile } from '../../util/files/io.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';

const FILES = /(^|\/)\.pnp\.(cjs|data\.json)$/;
const LOCATION = /(?<="packageLocation": ")[^"]+(?=\/")/g;
/** A package with peers has a path of this form, whose number says how many folders to go up. */
const VIRTUAL = /^(.*)(\/__virtual__\/[^/]+\/)(\d+)\/(.*)$/;

/** `copies` came from the checkout `from` to the worktree `to`. */
export function relocatePnp(copies: string[], from: string, to: string): void {
  for (const path of copies.filter((each) => FILES.test(each))) {
    const file = join(to, path);
    if (realOrSame(file) !== file) continue;
    const move = (location: string): string => {
      const [, base = '.', virtual, depth = '0', rest = location] = VIRTUAL.exec(location) ?? [];
      const target = resolve(from, dirname(path), base, '../'.repeat(Number(depth)), rest);
      if (isWithin(from, target)) return location;
      const way = relative(resolve(dirname(file), base), target);
      const down = way.replace(/^(\.\.\/)*/, '');
      return virtual ? `${base}${virtual}${(way.length - down.length) / '../'.length}/${down}` : way;
    };
    replaceFile(file, () => readFileSync(file, 'utf8').replace(LOCATION, move));
  }
}
