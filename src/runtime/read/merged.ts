// What is merged. A task's commit on the target says so itself, so git and the store can never disagree about it.
import { createHash } from 'node:crypto';
import type { Artifact } from '../../contract/result.js';
import { type Git, toText } from '../../workspace/git/git.js';
import { CHILD_BRANCHES, childOfBranch } from '../../workspace/worktrees/branches.js';

/** A commit may seem older than its task, where a clock was set back. */
const CLOCK_SLACK_MS = 86_400_000;

const TRAILERS = /^Offshoot-Task: (\S+) (\S+)(?:\nOffshoot-Named: (\S+))?(?:\nOffshoot-Mender: (\S+))?$/gm;
const REVERTS = /^This reverts commit ([\da-f]{40,})/gm;

/** Children's branches are left out, since a mender's starts from a commit that was never merged. */
export const ALL_BRANCHES = [`--exclude=${CHILD_BRANCHES}`, '--branches'];

/** What a task's commit on the target says of itself. */
export interface Trailers {
  /** The child that made the edits. It is an earlier run's if the task was reused. */
  author: string;
  /** Names those edits: a commit, or the hash of a patch. */
  source: string;
  identity?: string;
  mender?: string;
}

export interface MergeCommit extends Trailers {
  commit: string;
  /** A branch that has it. */
  branch: string;
  /** By `git revert`. */
  isReverted: boolean;
}

export const mergeMessage = (text: string, { author, source, identity, mender }: Trailers): string =>
  [
    `${text}\n\nOffshoot-Task: ${author} ${source}`,
    ...(identity ? [`Offshoot-Named: ${identity}`] : []),
    ...(mender ? [`Offshoot-Mender: ${mender}`] : []),
  ].join('\n');

export const isMergeMessage = (message: string): boolean => message.search(TRAILERS) > 0;

export const sourceOfPatch = (patch: string): string => `patch-${createHash('sha256').update(patch).digest('hex')}`;

/** A reused task has the branch of the earlier child that did the work. */
export function authorOf(id: string, artifacts: readonly Artifact[]): string {
  const branch = artifacts.find((each) => each.type === 'branch');
  return branch ? childOfBranch(branch.name) : id;
}

/** The tasks' commits in some history. */
export class Merges {
  /** By author, and then by source. */
  private readonly byAuthor = new Map<string, Map<string, MergeCommit>>();
  private readonly byIdentity = new Map<string, MergeCommit>();

  /** Newest first. */
  private constructor(readonly all: MergeCommit[]) {
    for (const merge of all.toReversed()) {
      this.byAuthor.set(merge.author, (this.byAuthor.get(merge.author) ?? new Map()).set(merge.source, merge));
      if (merge.identity) this.byIdentity.set(merge.identity, merge);
    }
  }

  /** Looks no further back than `since`, in milliseconds since the epoch. */
  static async in(git: Git, revisions: string[], since = 0): Promise<Merges> {
    const log = await git.list([
      ...['log', '-z', '--no-show-signature', '--topo-order', '--format=%H %S%n%b', '--basic-regexp'],
      ...['--grep=^Offshoot-Task: ', '--grep=^This reverts commit '],
      ...(since > 0 ? [`--max-age=${Math.floor(Math.max(0, since - CLOCK_SLACK_MS) / 1000)}`] : []),
      ...[...revisions, '--'],
    ]);
    const reverted = new Set<string | undefined>();
    const all = log.map(toText).flatMap((text) => {
      const [commit = '', branch = ''] = text.split(/\s/, 2);
      const isReverted = reverted.has(commit);
      if (!isReverted) for (const [, undone] of text.matchAll(REVERTS)) reverted.add(undone);
      // A squash of several tasks' commits has the trailers of each.
      return [...text.matchAll(TRAILERS)].map(([, author = '', source = '', identity, mender]) => ({
        ...{ commit, branch, isReverted },
        ...{ author, source, identity, mender },
      }));
    });
    return new Merges(all);
  }

  /** The commit of the last of this child's turns that was merged. */
  of(author: string): MergeCommit | undefined {
    return this.turnsOf(author).at(-1);
  }

  /** All that have this child's edits and still stand, oldest first. */
  allOf(author: string): MergeCommit[] {
    return this.all.filter((merge) => merge.author === author && !merge.isReverted).reverse();
  }

  /** For each turn of this child that was merged, the latest commit with its edits. The oldest turn is first. */
  turnsOf(author: string): MergeCommit[] {
    return [...(this.byAuthor.get(author)?.values() ?? [])];
  }

  /** The latest commit of a named task, whichever of its runs made it. */
  ofNamed(identity: string | undefined): MergeCommit | undefined {
    return identity === undefined ? undefined : this.byIdentity.get(identity);
  }
}
