import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Processes } from '../../process/processes.js';
import { sourceOfPatch } from '../../runtime/merge/change.js';
import { landingsSince } from '../../runtime/merge/target.js';
import { type Editor, editors } from '../../store/editors.js';
import { realPath, repositoryOf } from '../../util/files/paths.js';
import { head } from '../../util/text.js';
import { Git, toText } from '../../workspace/git/git.js';
import { repositoryAt } from '../../workspace/git/repository.js';
import { branchOf, branchTips, childOfBranch, findBranch } from '../../workspace/worktrees/branches.js';
import { type DiffPage, type Landing, MAX_DIFF_CHARS } from './api.js';
import type { Views } from './views.js';

/** Children's diffs, and which of them have landed. The store has neither, so this asks git, and only ever reads. */
export class Edits {
  private readonly processes = new Processes();

  constructor(private readonly views: Views) {}

  async diff(id: string): Promise<DiffPage> {
    const { store } = this.views;
    const { run } = this.views.child(id);
    const [editor] = store ? editors(store, run, id) : [];
    const diff = editor && (editor.patch ?? (await this.diffInGit(editor)));
    return { diff: diff ? head(diff, MAX_DIFF_CHARS) : null, isCut: (diff?.length ?? 0) > MAX_DIFF_CHARS };
  }

  async landed(run: string): Promise<Landing[]> {
    const { store } = this.views;
    const byTop = new Map<string, Editor[]>();
    const tops = new Map<string, string | undefined>();
    for (const editor of store ? editors(store, run) : []) {
      const key = editor.folders.join('\0');
      if (!tops.has(key)) tops.set(key, topOf(editor));
      const top = tops.get(key);
      if (top) (byTop.get(top) ?? byTop.set(top, []).get(top))?.push(editor);
    }
    const landed: Landing[][] = [];
    for (const [top, group] of byTop) {
      const git = this.gitAt(top);
      if (git) landed.push(await landedOf(git, group));
    }
    return landed.flat();
  }

  close(): Promise<void> {
    return this.processes.close();
  }

  /** A branch is deleted once it has landed, and its edits are then those of the commit that it landed as. */
  private async diffInGit(editor: Editor): Promise<string | undefined> {
    const git = this.gitAt(topOf(editor));
    if (!git) return undefined;
    const branch = await findBranch(authorOf(editor), git);
    const [landing] = branch ? [] : await landedOf(git, [editor]);
    const commits = branch ? [branch.base, branch.tip] : landing && [`${landing.commit}^`, landing.commit];
    const args = ['-c', 'core.quotePath=false', 'diff-tree', '-r', '-p', '-M', '--no-ext-diff', '--no-textconv'];
    return commits && toText(await git.run([...args, ...commits]));
  }

  /** A store that came from elsewhere could name any repository on this machine. */
  private gitAt(top: string | undefined): Git | undefined {
    const repository = top && this.views.store?.vouchedFor ? repositoryAt(top) : undefined;
    return repository && Git.forObjects(this.processes, repository);
  }
}

/** A reused task has the branch of the earlier child that did the work. */
const authorOf = ({ id, branch }: Editor): string => (branch ? childOfBranch(branch) : id);

/** A child's own folder may be on another machine, or in its parent's worktree, which is gone by now. */
function topOf({ folders }: Editor): string | undefined {
  const folder = folders.find((each) => isAbsolute(each) && existsSync(each));
  return folder && repositoryOf(realPath(folder));
}

/** A child that has edited more since it landed does not count. */
async function landedOf(git: Git, group: Editor[]): Promise<Landing[]> {
  const isReused = group.some((editor) => authorOf(editor) !== editor.id);
  const [landings, tips] = await Promise.all([
    landingsSince(git, isReused ? 0 : (group[0]?.createdAt ?? 0)),
    branchTips(git),
  ]);
  return group.flatMap((editor) => {
    const author = authorOf(editor);
    const landing = landings.get(author);
    const source = editor.patch ? sourceOfPatch(editor.patch) : tips.get(branchOf(author));
    if (!landing || (source && source !== landing.source)) return [];
    return { id: editor.id, branch: landing.branch, commit: landing.commit };
  });
}
