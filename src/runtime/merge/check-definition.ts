// A task that was not held to a check could change what defines it, and the merge would then pass whatever it held.
import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { Check } from '../../contract/check.js';
import type { FileRules } from '../../contract/policy.js';
import { readIfThere } from '../../util/files/io.js';
import { realOrSame, slashed } from '../../util/files/paths.js';
import { definingFiles, withoutSubjects } from '../../workspace/checks/defining-files.js';
import { changedPart, hashesOf, type Part, withPartsOf } from '../../workspace/checks/notes.js';
import { ProtectedPaths } from '../../workspace/checks/patterns.js';
import { isTestFile, settingsIn, settingsMatcher } from '../../workspace/checks/runner-settings.js';
import { type Git, toBytes, toText } from '../../workspace/git/git.js';
import { Access } from '../../workspace/sandbox/access.js';
import { withIndex } from '../../workspace/worktrees/scratch-index.js';
import type { MergeEntry } from './mergeable.js';

/** A check, and its folder in the worktree that holds the merged files. */
export interface CheckInWorktree {
  check: Check;
  cwd: string;
  /** The tasks that this check has not held to its protected files. */
  unchecked: MergeEntry[];
}

/** A commit in which these files are as they were. */
export interface Restored {
  commit: string;
  paths: string[];
}

/** What defined a merge's checks on the target, before any of its tasks was merged. */
export class CheckDefinition {
  constructor(
    private readonly git: Git,
    private readonly start: string,
    private readonly rules: FileRules,
    /** A scratch file. */
    private readonly index: string,
  ) {}

  /** `commit`, which `worktree` holds, with the tasks' changes to those files undone. Nothing if there are none. */
  async restoredIn(commit: string, worktree: string, checks: CheckInWorktree[]): Promise<Restored | undefined> {
    const { git } = this;
    const entries = new Map<string, string>();
    const guarded = checks.filter(({ unchecked }) => unchecked.length > 0);
    const changed = guarded.length > 0 ? await git.changedPaths(this.start, commit) : [];
    for (const placed of guarded)
      for (const [path, part] of await this.definingAmong(changed, worktree, placed)) {
        if (entries.has(path) || !(await this.isChangedBy(placed.unchecked, path))) continue;
        const entry = await this.entryAtStart(path, part, worktree);
        if (entry) entries.set(path, entry);
      }
    if (entries.size === 0) return undefined;
    const input = toBytes([...entries].map(([path, entry]) => `${entry}\t${path}\0`).join(''));
    const tree = await withIndex(this.index, async (env) => {
      await git.run(['read-tree', commit], { env });
      await git.run(['update-index', '-z', '--index-info'], { env, input });
      return git.run(['write-tree', '--missing-ok'], { env });
    });
    return { commit: await git.commit(tree, commit, 'The check as it was'), paths: [...entries.keys()] };
  }

  /** Those of the `changed` paths of the repository that define the check. A file that a task's row names is its subject. */
  private async definingAmong(
    changed: string[],
    worktree: string,
    { check, cwd }: CheckInWorktree,
  ): Promise<[path: string, part: 'all' | Part[]][]> {
    const access = new Access({ cwd, sandbox: 'read-only', rules: this.rules });
    const subjects = Object.values(check.env).map((value) => access.show(resolve(access.root, value)));
    const defining = withoutSubjects(definingFiles(check, access), subjects);
    const fromFolder = (path: string): string => slashed(relative(access.root, join(realOrSame(worktree), path)));
    const holdsSettings = settingsMatcher(defining.settings ?? []);
    const keepsSettings = changed.map(fromFolder).some(holdsSettings) && (await this.hadTests());
    const paths = new ProtectedPaths([], keepsSettings ? defining : { ...defining, settings: [] });
    return changed.flatMap((path) => {
      const part = paths.partOf(fromFolder(path));
      return part ? [[path, part]] : [];
    });
  }

  private async hadTests(): Promise<boolean> {
    return (await this.git.list(['ls-tree', '-r', '-z', '--name-only', this.start])).map(toText).some(isTestFile);
  }

  /** It does not count if the user freed the file for that task. */
  private async isChangedBy(tasks: MergeEntry[], path: string): Promise<boolean> {
    for (const { change, cwd, protect } of tasks) {
      const own = slashed(relative(realOrSame(cwd), join(this.git.repository.top, path)));
      if (!new ProtectedPaths(protect, { files: [own], packages: [] }).partOf(own)) continue;
      if ((await this.git.changedPaths(change.base, change.tip)).includes(path)) return true;
    }
    return false;
  }

  /**
   * Its mode and object, with the protected part as it was. Nothing if that is the same, nor for a new script, which was
   * the task's to write. A new file of settings is to be removed.
   */
  private async entryAtStart(path: string, part: 'all' | Part[], worktree: string): Promise<string | undefined> {
    const { git } = this;
    const [mode, type, id = ''] = (await git.run(['--literal-pathspecs', 'ls-tree', this.start, '--', path])).split(
      /\s/,
    );
    if (part === 'all') return type === 'blob' ? `${mode} ${id}` : undefined;
    const file = join(worktree, path);
    const text = readIfThere(file);
    if (type !== 'blob') {
      const isNewSettings = part.includes('settings') && existsSync(file) && settingsIn(path, text) !== '';
      return isNewSettings ? `0 ${'0'.repeat(this.start.length)}` : undefined;
    }
    const original = toText(await git.run(['cat-file', 'blob', id]));
    if (!changedPart(hashesOf(part, path, original), path, text)) return undefined;
    const mended = withPartsOf(original, part, path, text);
    if (mended === original) return `${mode} ${id}`;
    return `${mode} ${await git.run(['hash-object', '-w', '--stdin'], { input: toBytes(mended) })}`;
  }
}
