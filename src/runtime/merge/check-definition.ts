// A task that was not held to a check could change what defines it, and the merge would then pass whatever it held.
import { join, relative, resolve } from 'node:path';
import type { Check } from '../../contract/check.js';
import type { FileRules } from '../../contract/policy.js';
import { readIfThere } from '../../util/files/io.js';
import { realOrSame, slashed } from '../../util/files/paths.js';
import { definingFiles } from '../../workspace/checks/defining-files.js';
import { hashOfScripts } from '../../workspace/checks/notes.js';
import { withScriptsOf } from '../../workspace/checks/package-scripts.js';
import { ProtectedPaths } from '../../workspace/checks/patterns.js';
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
    let changed: string[] | undefined;
    for (const placed of checks)
      for (const [path, part] of placed.unchecked.length > 0 ? this.definingPaths(worktree, placed) : []) {
        changed ??= await git.changedPaths(this.start, commit);
        if (entries.has(path) || !changed.includes(path) || !(await this.isChangedBy(placed.unchecked, path))) continue;
        const entry = await this.entryAtStart(path, part === 'scripts' ? readIfThere(join(worktree, path)) : undefined);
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

  /** By path in the repository. A file that a task's row names is its subject, and so is left out. */
  private definingPaths(worktree: string, { check, cwd }: CheckInWorktree): [string, 'all' | 'scripts'][] {
    const access = new Access({ cwd, sandbox: 'read-only', rules: this.rules });
    const { files, packages } = definingFiles(check, access);
    const subjects = Object.values(check.env).map((value) => access.show(resolve(access.root, value)));
    const inRepository = (path: string): string => slashed(relative(realOrSame(worktree), join(access.root, path)));
    return [...files, ...packages]
      .filter((path) => !subjects.includes(path))
      .map((path) => [inRepository(path), files.includes(path) ? 'all' : 'scripts']);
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

  /** Its mode and object. Nothing for a new file, which was the task's to write. A `packageText` keeps all but its scripts. */
  private async entryAtStart(path: string, packageText: string | undefined): Promise<string | undefined> {
    const { git } = this;
    const [mode, type, id = ''] = (await git.run(['--literal-pathspecs', 'ls-tree', this.start, '--', path])).split(
      /\s/,
    );
    if (type !== 'blob') return undefined;
    if (packageText === undefined) return `${mode} ${id}`;
    const original = toText(await git.run(['cat-file', 'blob', id]));
    if (hashOfScripts(original) === hashOfScripts(packageText)) return undefined;
    const input = toBytes(withScriptsOf(original, packageText));
    return `${mode} ${await git.run(['hash-object', '-w', '--stdin'], { input })}`;
  }
}
