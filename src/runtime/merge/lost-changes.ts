import { type Git, toText } from '../../workspace/git/git.js';
import { type Hunk, losesAHunk } from './lost-words.js';

/** Commits: where two sides began, the side in question, the other side, and what git and then a mender made of the two. */
export interface Sides {
  base: string;
  side: string;
  other: string;
  merged: string;
  result: string;
}

/** A mode and an object's id, as git lists them. */
interface Entry {
  mode: string;
  id: string;
}

interface FileChange {
  from: string;
  to: string;
  before: Entry | undefined;
  after: Entry | undefined;
}

/** Where a file and a folder have one name, git moves the file aside, to that name with this ending. */
const MOVED_ASIDE = /~[\da-f]{40,}$/;

const entryOf = (mode = '', id = ''): Entry | undefined => (/^0*$/.test(mode) ? undefined : { mode, id });

async function changesBetween(git: Git, from: string, to: string): Promise<FileChange[]> {
  const fields = (await git.list(['diff-tree', '-r', '-z', '--no-abbrev', '-M', from, to])).map(toText);
  const changes: FileChange[] = [];
  while (fields.length > 0) {
    const [oldMode, newMode, oldId, newId, status = ''] = (fields.shift() as string).slice(1).split(' ');
    const [path = '', renamed = path] = fields.splice(0, status.startsWith('R') ? 2 : 1);
    changes.push({ from: path, to: renamed, before: entryOf(oldMode, oldId), after: entryOf(newMode, newId) });
  }
  return changes;
}

/**
 * The files in which a side's change is simply gone from the result. Only the `suspect` paths are looked at: git merged
 * the others by itself. Conflict markers prove nothing, since binary files, links and deletions have none.
 */
export async function lostChanges(
  git: Git,
  { base, side, other, merged, result }: Sides,
  suspect: string[],
): Promise<string[]> {
  const [changes, others] = await Promise.all([changesBetween(git, base, side), changesBetween(git, base, other)]);
  const files = new Files(git, result, merged);
  const othersByPath = new Map(others.map((change) => [change.from, change]));
  const meant = new Set(suspect.map((path) => path.replace(MOVED_ASIDE, '')));
  const lost: string[] = [];
  for (const change of changes) {
    const theirs = othersByPath.get(change.from);
    if (![change.from, change.to, theirs?.to].some((path) => path && meant.has(path))) continue;
    if (await isLost(files, change, theirs, suspect)) lost.push(change.to);
  }
  return lost;
}

async function isLost(
  files: Files,
  change: FileChange,
  theirs: FileChange | undefined,
  suspect: string[],
): Promise<boolean> {
  const { from, to, before, after } = change;
  const path = from === to ? (theirs?.to ?? to) : to;
  const now = await files.entry(path);
  if (!after) return now !== undefined;
  if (from !== to && (!now || (await files.entry(from)))) return true;
  if (now && now.mode !== after.mode && before?.mode !== after.mode) return true;
  if (now?.id === after.id || before?.id === after.id) return false;

  // The file is gone, but the mender or the other side may have moved what was in it.
  const places = now ? [] : suspect.filter((each) => !MOVED_ASIDE.test(each));
  const elsewhere = await Promise.all(places.map((each) => files.entry(each)));
  if (!before && elsewhere.some((entry) => entry?.id === after.id)) return false;

  const rival = theirs ? theirs.after : before;
  const [base, side, other, result] = await Promise.all([before, after, rival, now].map((entry) => files.text(entry)));
  if (base === undefined || side === undefined || other === undefined || result === undefined)
    return !now || now.id === rival?.id || now.id === before?.id;
  if (!now && side === '') return true;
  const hunks = before ? await files.hunks(before, after) : [{ removed: '', added: side }];
  const unmended = await Promise.all(places.flatMap((each, index) => (elsewhere[index] ? files.unmended(each) : [])));
  const moved = { before: await files.joined(unmended), after: await files.joined(elsewhere) };
  return losesAHunk(hunks, { base, side, other, result }, moved);
}

class Files {
  constructor(
    private readonly git: Git,
    private readonly result: string,
    private readonly merged: string,
  ) {}

  unmended(path: string): Promise<Entry | undefined> {
    return this.entry(path, this.merged);
  }

  /** A folder is no file. */
  async entry(path: string, commit = this.result): Promise<Entry | undefined> {
    const [mode, type, id] = (await this.git.run(['--literal-pathspecs', 'ls-tree', commit, '--', path])).split(/\s/);
    return type === 'tree' ? undefined : entryOf(mode, id);
  }

  /** Nothing for a link, a submodule or a binary file. */
  async text(entry: Entry | undefined): Promise<string | undefined> {
    if (!entry) return '';
    const text = entry.mode.startsWith('100') ? await this.git.run(['cat-file', 'blob', entry.id]) : undefined;
    return text?.includes('\0') ? undefined : text;
  }

  async joined(entries: (Entry | undefined)[]): Promise<string> {
    return (await Promise.all(entries.map((entry) => this.text(entry)))).join('\n');
  }

  async hunks(before: Entry, after: Entry): Promise<Hunk[]> {
    const plain = ['--no-ext-diff', '--no-textconv', '--no-color', '--text', '-U0', '--inter-hunk-context=0'];
    const [, ...hunks] = (await this.git.run(['diff', ...plain, before.id, after.id])).split(/\n@@ [^\n]*/);
    const linesOf = (hunk: string, sign: string): string =>
      hunk
        .split('\n')
        .flatMap((line) => (line.startsWith(sign) ? line.slice(1) : []))
        .join('\n');
    return hunks.map((hunk) => ({ removed: linesOf(hunk, '-'), added: linesOf(hunk, '+') }));
  }
}
