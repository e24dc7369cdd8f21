import { fstatSync, lstatSync, type Stats } from 'node:fs';
import { relative, resolve } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import type { Artifact } from '../contract/result.js';
import { isWithin, realOrSame } from '../files/paths.js';
import type { Access } from './access.js';
import { isStandIn } from './locked-paths.js';
import { isStateName } from './protected.js';
import { walk } from './walk.js';

/** Something that may change files on a child's behalf just now. */
interface Writer {
  childId: string;
  /** The one file that it writes, or the folder anywhere in which it may. */
  place: string;
  /** What changed while it ran, once that is known. */
  saw?: Set<string>;
  /** For one that watches: the other children's writers that ran beside it. */
  rivals?: Set<Writer>;
}

const MAX_WATCHED_FILES = 50_000;
const MAX_LISTED_FILES = 10_000;
/** The coarsest clock that file systems keep. */
const CLOCK_SLACK_MS = 2000;

const writers = new Set<Writer>();

function enter(writer: Writer): () => void {
  for (const other of writers) {
    if (other.childId === writer.childId) continue;
    other.rivals?.add(writer);
    writer.rivals?.add(other);
  }
  writers.add(writer);
  return () => void writers.delete(writer);
}

/** Says that a child is writing a file, or somewhere in a folder, until what this returns is called. */
export const claim = (childId: string, cwd: string, path = '.'): (() => void) =>
  enter({ childId, place: resolve(cwd, path) });

/**
 * Call what this returns once a child's command has ended, for the files that it changed. A file system does not say
 * who wrote, so a file that another child's command may have changed as well is only `uncertain`.
 */
export async function watchChanges(childId: string, access: Access): Promise<() => Promise<Artifact[]>> {
  const writer = { childId, place: access.root, rivals: new Set<Writer>(), saw: undefined as Writer['saw'] };
  const leave = enter(writer);
  const since = Date.now() - CLOCK_SLACK_MS;
  const before = await stampsOf(access);

  return async () => {
    const after = await stampsOf(access);
    // A file also comes into view, or goes out of it, when the rules for what git ignores change.
    const added = [...after.keys()].filter((path) => !before.has(path) && (statOf(path)?.ctimeMs ?? 0) >= since);
    const altered = [...before.keys()].filter((path) => before.get(path) !== (after.get(path) ?? stampOf(path)));
    writer.saw = new Set([...added, ...altered].filter((path) => !isStandIn(path) && !isOurOutput(path)).sort());
    leave();
    const rivals =
      writer.saw.size > 0 ? [...writer.rivals].map(({ place, saw }) => ({ at: realOrSame(place), saw })) : [];
    writer.rivals.clear();
    return [...writer.saw].slice(0, MAX_LISTED_FILES).flatMap((file) => {
      if (rivals.some(({ at }) => at === file)) return [];
      const isContested = rivals.some(({ at, saw }) => saw?.has(file) ?? mayReach(at, file));
      return { type: isContested ? 'uncertain' : 'file', path: access.show(file) } as const;
    });
  };
}

/** As in `offshoot run > results.jsonl`. */
function isOurOutput(path: string): boolean {
  const stats = statOf(path);
  return [1, 2].map((fd) => fstatSync(fd)).some(({ dev, ino }) => stats?.dev === dev && stats.ino === ino);
}

/** Worktrees lie in the state folder, which a child that works above it cannot write. */
const mayReach = (folder: string, file: string): boolean =>
  isWithin(folder, file) && !isStateName(relative(folder, file));

/** Asking for each file in turn is many times faster than asking asynchronously, so it only pauses now and then. */
async function stampsOf(access: Access): Promise<Map<string, string>> {
  const stamps = new Map<string, string>();
  for (const { path } of walk(access, access.root)) {
    if (stamps.set(path, stampOf(path)).size >= MAX_WATCHED_FILES) break;
    if (stamps.size % 200 === 0) await nextTick();
  }
  return stamps;
}

function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}` : '';
}

function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}
