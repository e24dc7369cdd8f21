import { fstatSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { Artifact } from '../../contract/result.js';
import { isWithin, realOrSame } from '../../util/files/paths.js';
import type { Access } from './access.js';
import { isStateName } from './protected.js';
import type { Scan } from './scan.js';
import { stampOf, stampsApartFrom, statOf } from './stamps.js';
import { isStandIn } from './stand-ins.js';

/** Something that may change files on a child's behalf just now. */
interface Writer {
  childId: string;
  /** The one file that it writes, or the folder anywhere in which it may. */
  path: string;
  /** What changed while it ran, once that is known. */
  changed?: Set<string>;
  /** For one whose changes are tracked: the other children's writers that ran at the same time. */
  overlapping?: Set<Writer>;
}

const MAX_LISTED_FILES = 10_000;
/** The coarsest clock that file systems keep. */
const CLOCK_SLACK_MS = 2000;

const writers = new Set<Writer>();

function register(writer: Writer): () => void {
  for (const other of writers) {
    if (other.childId === writer.childId) continue;
    other.overlapping?.add(writer);
    writer.overlapping?.add(other);
  }
  writers.add(writer);
  return () => void writers.delete(writer);
}

/** Notes that a child is writing a file, or somewhere in a folder, until what this returns is called. */
export const markWriting = (childId: string, cwd: string, path = '.'): (() => void) =>
  register({ childId, path: resolve(cwd, path) });

/**
 * Call this before the first scan, and what it returns after the second, for the files that a command changed. A file
 * system does not say who wrote, so a file that another child's command may have changed as well is only `uncertain`.
 */
export function trackChanges(childId: string, access: Access): (before: Scan, after: Scan) => Artifact[] {
  const overlapping = new Set<Writer>();
  const writer: Writer = { childId, path: access.root, overlapping };
  const unregister = register(writer);
  const since = Date.now() - CLOCK_SLACK_MS;

  return ({ stamps: first }, { stamps: second }) => {
    const [before, after] = [stampsApartFrom(first, second), stampsApartFrom(second, first)];
    // A file also comes into view, or goes out of it, when the rules for what git ignores change.
    const added = [...after.keys()].filter((path) => !before.has(path) && (statOf(path)?.ctimeMs ?? 0) >= since);
    const altered = [...before.keys()].filter(
      (path) => before.get(path) !== (after.get(path) ?? stampOf(statOf(path))),
    );
    const files = [...added, ...altered].filter((path) => !isStandIn(path) && !isOurOutput(path)).sort();
    writer.changed = new Set(files);
    unregister();
    const others =
      files.length > 0 ? [...overlapping].map((other) => ({ ...other, path: realOrSame(other.path) })) : [];
    overlapping.clear();
    return files.slice(0, MAX_LISTED_FILES).flatMap((file) => {
      if (others.some(({ path }) => path === file)) return [];
      const isUncertain = others.some(({ path, changed }) => changed?.has(file) ?? mayReach(path, file));
      return { type: isUncertain ? 'uncertain' : 'file', path: access.show(file) } as const;
    });
  };
}

/** Whether our own output goes to this file, as in `offshoot run > results.jsonl`. */
function isOurOutput(path: string): boolean {
  const stats = statOf(path);
  return [1, 2].map((fd) => fstatSync(fd)).some(({ dev, ino }) => stats?.dev === dev && stats.ino === ino);
}

/** Worktrees lie in the state folder, which a child that works above it cannot write. */
const mayReach = (folder: string, file: string): boolean =>
  isWithin(folder, file) && !isStateName(relative(folder, file));
