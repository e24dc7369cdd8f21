import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { MergedChild } from '../../contract/merge.js';
import { patchIn } from '../../contract/result.js';
import type { Processes } from '../../process/processes.js';
import { type Editor, editors } from '../../store/editors.js';
import type { StoreReader } from '../../store/reader.js';
import { realPath, repositoryOf } from '../../util/files/paths.js';
import { Git, toText } from '../../workspace/git/git.js';
import { repositoryAt } from '../../workspace/git/repository.js';
import { branchOf, branchTips, findBranch } from '../../workspace/worktrees/branches.js';
import { ALL_BRANCHES, authorOf, Merges, sourceOfPatch } from './merged.js';

/** Children's diffs, and which of them are merged. The store has neither, so this asks git, and only ever reads. */
export class Edits {
  constructor(
    private readonly store: StoreReader,
    private readonly processes: Processes,
  ) {}

  /** A branch is deleted once it is merged, and its edits are then those of its commit on the target. */
  async diff(id: string): Promise<string | undefined> {
    const [editor] = editors(this.store, this.store.child(id)?.run ?? '', id);
    const git = editor && !patchIn(editor.artifacts) && this.gitAt(topOf(editor));
    if (!git) return editor && patchIn(editor.artifacts);
    const author = authorOf(editor.id, editor.artifacts);
    const branch = await findBranch(author, git);
    const below = branch?.base ?? (await mergedOf(git, [editor]))[0]?.commit;
    // A task that was revised after it was merged has several.
    const merged = below
      ? (await Merges.in(git, [below], author === editor.id ? editor.createdAt : 0)).allOf(author)
      : [];
    const ranges = [
      ...merged.map(({ commit }) => [`${commit}^`, commit]),
      ...(branch ? [[branch.base, branch.tip]] : []),
    ];
    const args = ['-c', 'core.quotePath=false', 'diff-tree', '-r', '-p', '-M', '--no-ext-diff', '--no-textconv'];
    const diffs = await Promise.all(ranges.map((range) => git.run([...args, ...range])));
    return diffs.length > 0 ? toText(diffs.join('\n')) : undefined;
  }

  async merged(run: string): Promise<MergedChild[]> {
    const byTop = new Map<string, Editor[]>();
    const tops = new Map<string, string | undefined>();
    for (const editor of editors(this.store, run)) {
      const key = editor.folders.join('\0');
      if (!tops.has(key)) tops.set(key, topOf(editor));
      const top = tops.get(key);
      if (top) (byTop.get(top) ?? byTop.set(top, []).get(top))?.push(editor);
    }
    const merged: MergedChild[][] = [];
    for (const [top, group] of byTop) {
      const git = this.gitAt(top);
      if (git) merged.push(await mergedOf(git, group));
    }
    return merged.flat();
  }

  /** A store that came from elsewhere could name any repository on this machine. */
  private gitAt(top: string | undefined): Git | undefined {
    const repository = top && this.store.vouchedFor ? repositoryAt(top) : undefined;
    return repository && Git.forObjects(this.processes, repository);
  }
}

/** A child's own folder may be on another machine, or in its parent's worktree, which is gone by now. */
function topOf({ folders }: Editor): string | undefined {
  const folder = folders.find((each) => isAbsolute(each) && existsSync(each));
  return folder && repositoryOf(realPath(folder));
}

/** A child that has edited more since it was merged does not count. */
async function mergedOf(git: Git, group: Editor[]): Promise<MergedChild[]> {
  const isReused = group.some(({ id, artifacts }) => authorOf(id, artifacts) !== id);
  const [merges, tips] = await Promise.all([
    Merges.in(git, ALL_BRANCHES, isReused ? 0 : group[0]?.createdAt),
    branchTips(git),
  ]);
  return group.flatMap((editor) => {
    const [author, patch] = [authorOf(editor.id, editor.artifacts), patchIn(editor.artifacts)];
    const merge = merges.of(author);
    const source = patch ? sourceOfPatch(patch) : tips.get(branchOf(author));
    if (!merge || merge.isReverted || (source && source !== merge.source)) return [];
    return { id: editor.id, branch: merge.branch, commit: merge.commit, mender: merge.mender };
  });
}
