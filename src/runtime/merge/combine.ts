// The commit that a task starts from when it builds on others' edits.
import { oneLine } from '../../util/text.js';
import type { Git } from '../../workspace/git/git.js';
import { combinedMessage, isAncestor, type Merged, mergeCommits, mergeOnto, rootOf } from './change.js';
import type { Mergeable } from './mergeable.js';
import { TargetHistory } from './standing.js';

/** Gives `start` with the edits of these tasks, and of all that they build on. `index` is a scratch file. */
export async function combine(git: Git, start: string, tasks: Mergeable[], index: string): Promise<string> {
  const history = await TargetHistory.at(git, 'the commit that this task starts from', start, tasks);
  let top = start;
  for (const task of tasks) {
    const name = `"${oneLine(task.label, 60)}"`;
    const { outcome, change } = await history.standingOf(task, index);
    if (outcome?.status === 'merged') continue;
    if (outcome || !change) throw new Error(`It cannot start with the edits of ${name}. ${outcome?.diagnostic}`);

    const join = ({ tree, conflicts }: Merged, parents: string[], others: string): Promise<string> => {
      if (conflicts.length === 0) return git.commit(tree, parents, `Bring in ${name}`);
      throw new Error(
        `It cannot start, since the edits of ${name} conflict in ${oneLine(conflicts.join(', '), 300)} with ${others}.`,
      );
    };
    // Both stay parents, so that git finds what two tasks have in common.
    const root = await rootOf(git, change.base);
    const tip =
      root === start
        ? change.tip
        : await join(
            await mergeOnto(git, start, { base: root, tip: change.tip }),
            [start, change.tip],
            'what has changed since that task began',
          );
    const others = 'those of another task that it comes after; put one of the two after the other';
    top = (await isAncestor(git, top, tip)) ? tip : await join(await mergeCommits(git, top, tip), [top, tip], others);
  }
  return git.commit(`${top}^{tree}`, top, combinedMessage(start));
}
