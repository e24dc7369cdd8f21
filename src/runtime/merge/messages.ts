import { type Git, toText } from '../../workspace/git/git.js';
import { bodyOf, ofLatestTurn, subjectOf } from '../child/commit-message.js';
import type { Change } from './change.js';
import type { Mergeable, MergeEntry } from './mergeable.js';

const RECENT_COMMITS = 200;

/** Gives each task its commit's message. One whose subject another has, here or on the target, also gets its number. */
export async function withMessages(
  git: Git,
  tip: string,
  tasks: (Mergeable & { change: Change })[],
): Promise<MergeEntry[]> {
  if (tasks.length === 0) return [];
  const recent = await git.run(['rev-list', `-${RECENT_COMMITS}`, '--no-commit-header', '--format=%s', tip, '--']);
  const counts = new Map(
    toText(recent)
      .split('\n')
      .map((subject) => [subject, 1]),
  );
  const written = [];
  for (const task of tasks) {
    const { base, tip, isRevision } = task.change;
    const account = isRevision ? ofLatestTurn(task.account) : task.account;
    const subject = subjectOf(account, await git.changedPaths(base, tip));
    counts.set(subject, (counts.get(subject) ?? 0) + 1);
    written.push({ task, subject, body: bodyOf(account) });
  }
  return written.map(({ task, subject, body }) => ({
    ...task,
    message: `${subject}${counts.get(subject) === 1 ? '' : ` (task ${task.number})`}\n\n${body}`.trimEnd(),
  }));
}
