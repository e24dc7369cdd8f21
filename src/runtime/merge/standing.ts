import { patchIn } from '../../contract/result.js';
import { messageOf } from '../../util/errors.js';
import { oneLine } from '../../util/text.js';
import type { Git } from '../../workspace/git/git.js';
import { branchOf } from '../../workspace/worktrees/branches.js';
import { ALL_BRANCHES, type MergeCommit, Merges, sourceOfPatch } from '../read/merged.js';
import { type Change, changeOf, isAncestor, mergeOnto } from './change.js';
import { lostChanges } from './lost-changes.js';
import type { Mergeable } from './mergeable.js';
import type { Outcome } from './queue.js';

/** Where a task stands with the target: it has an `outcome` already, or else a `change` that is still to be merged. */
export interface Standing {
  outcome?: Outcome;
  change?: Change;
}

/** What the target holds at one commit. */
export class TargetHistory {
  private elsewhere: Promise<Merges> | undefined;

  private constructor(
    private readonly git: Git,
    private readonly name: string,
    private readonly tip: string,
    private readonly merges: Merges,
  ) {}

  static async at(git: Git, name: string, tip: string, tasks: Mergeable[]): Promise<TargetHistory> {
    const mayBeOlder = tasks.some(({ result, identity }) => result?.reused || identity);
    return new TargetHistory(
      git,
      name,
      tip,
      await Merges.in(
        git,
        [tip],
        mayBeOlder ? 0 : tasks.reduce((first, { createdAt }) => Math.min(first, createdAt), Date.now()),
      ),
    );
  }

  /** `index` is a scratch file. */
  async standingOf({ author, identity, result, account }: Mergeable, index: string): Promise<Standing> {
    const { git, merges } = this;
    const artifacts = result?.artifacts ?? [];
    const patch = patchIn(artifacts);
    const [own, named] = [merges.of(author), merges.ofNamed(identity)];
    const same = patch ? [own, named].find((merge) => merge?.source === sourceOfPatch(patch)) : undefined;
    if (same) return { outcome: await this.outcomeOf(same) };

    let change: Change | undefined;
    try {
      change = await changeOf(git, author, artifacts, index);
    } catch (error) {
      if (!patch) throw error;
      return { outcome: { status: 'conflict', diagnostic: `Its patch does not apply to HEAD: ${messageOf(error)}` } };
    }
    const isRevised = account.turns.length > 1;
    if (own) {
      const outcome = await this.outcomeOf(own);
      if (!change || own.source === change.source || outcome.status !== 'merged') return { outcome, change };
      // Its earlier turns are in, so only the later ones are left.
      const goesOn = !patch && (await isAncestor(git, own.source, change.tip));
      if (goesOn) return { change: { ...change, base: own.source, isRevision: true } };
      return isRevised && !patch ? this.withEarlierTurns(author, change, own) : { change };
    }
    // Unless it began from them, these edits would repeat those of the task's earlier run.
    if (named && !(change && (await isAncestor(git, named.commit, change.base)))) {
      const diagnostic = `An earlier run of this task is on ${this.name} already, so this run's edits were left out.`;
      if (isRevised) {
        const remedy = `So was its revision; ask ${named.author} for that instead.`;
        return { outcome: { status: 'skipped', diagnostic: `${diagnostic} ${remedy}` }, change };
      }
      const outcome = await this.outcomeOf(named);
      return { outcome: { ...outcome, diagnostic: outcome.diagnostic ?? diagnostic }, change };
    }
    change ??= await this.mergedElsewhere(author);
    if (!change) return { outcome: { status: 'skipped', diagnostic: `Its branch ${branchOf(author)} is gone.` } };
    return isRevised && !patch ? this.withEarlierTurns(author, change) : { change };
  }

  /** A revision begins on the branch that its task was merged into, so another target needs those earlier commits too. */
  private async withEarlierTurns(author: string, change: Change, own?: MergeCommit): Promise<Standing> {
    const { git, tip } = this;
    const earlier = (await Merges.in(git, [change.base])).allOf(author);
    const missing = earlier.slice(earlier.findIndex(({ source }) => source === own?.source) + 1);
    if (missing.length === 0) return { change: { ...change, ...(earlier.length > 0 && { isRevision: true }) } };
    let top = tip;
    for (const part of [...missing.map(({ commit }) => ({ base: `${commit}^`, tip: commit })), change]) {
      const { tree, conflicts } = await mergeOnto(git, top, part);
      if (conflicts.length > 0) {
        const diagnostic = `It was revised on another branch, and conflicts in ${oneLine(conflicts.join(', '), 300)}.`;
        return { outcome: { status: 'conflict', diagnostic } };
      }
      top = await git.commit(tree, top, 'A turn');
    }
    return { change: { base: tip, tip: top, source: change.source } };
  }

  /** What someone has undone is not merged, and is not brought back behind their back. */
  private async outcomeOf(latest: MergeCommit): Promise<Outcome> {
    const { commit, mender } = latest;
    const undone = await this.undonePartOf(latest);
    if (!undone) return { status: 'merged', commit, ...(mender && { mender }), diagnostic: null };
    const short = undone.slice(0, 10);
    const diagnostic = `It was merged as ${short}, but has since been undone on ${this.name}. To bring it back: git cherry-pick ${short}`;
    return { status: 'skipped', diagnostic };
  }

  /** A revised task has a commit for each turn. What a later one of those took back is not missing. */
  private async undonePartOf(latest: MergeCommit): Promise<string | undefined> {
    const { merges, tip } = this;
    for (const { commit, isReverted } of merges.turnsOf(latest.author)) {
      if (isReverted) return commit;
      if ((await this.isUndone(commit, tip)) && !(await this.isUndone(commit, latest.commit))) return commit;
    }
    return undefined;
  }

  /** Merging a commit again changes nothing while it stands, and conflicts where later commits have built on it. */
  private async isUndone(commit: string, tip: string): Promise<boolean> {
    const { git } = this;
    const base = commit === tip ? '' : await git.lookUp(`${commit}^`);
    if (!base) return false;
    const { tree, conflicts } = await mergeOnto(git, tip, { base, tip: commit });
    if (conflicts.length === 0) return tree !== (await git.lookUp(`${tip}^{tree}`));
    const paths = await git.changedPaths(base, commit);
    const lost = await lostChanges(git, { base, side: commit, other: base, merged: base, result: tip }, paths);
    return paths.every((path) => lost.includes(path));
  }

  /** Once `gc` has removed a task's own commit, the one that it became on another branch still has its edits. */
  private async mergedElsewhere(author: string): Promise<Change | undefined> {
    this.elsewhere ??= Merges.in(this.git, ALL_BRANCHES);
    const merge = (await this.elsewhere).of(author);
    return merge && { base: await this.git.lookUp(`${merge.commit}^`), tip: merge.commit, source: merge.source };
  }
}
