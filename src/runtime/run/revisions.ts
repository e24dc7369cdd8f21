import { notResumable } from '../../contract/errors.js';
import type { InputBlock } from '../../contract/message.js';
import { mediaIn } from '../../contract/provider.js';
import { targetsOf } from '../../store/merges.js';
import { Git } from '../../workspace/git/git.js';
import { repositoryFor } from '../../workspace/worktrees/location.js';
import type { Child } from '../child/child.js';
import { deliver, hasMail } from '../child/inbox.js';
import { isOpen } from '../child/status.js';
import type { SharedParts } from '../engine.js';
import { draftOf } from '../plan/profiles.js';
import type { Retries } from './retries.js';
import type { RunParts } from './runs.js';

export type RevisionParts = RunParts & Pick<SharedParts, 'registry' | 'workspace' | 'trials'> & { retries: Retries };

/** Gives a finished task another turn, whether or not it is continuable. `messageId` makes that safe to repeat. */
export async function revise(
  parts: RevisionParts,
  task: Child,
  messageId: string,
  content: InputBlock[],
): Promise<void> {
  const { store, trees, runs, registry, retries, trials } = parts;
  if (hasMail(task, messageId)) return retries.start(task);
  requireFinished(task);
  task.unstored.providers ??= registry.providersOf(task.descriptor.profile);
  const provider = task.unstored.providers[task.status.routeIndex];
  if (!provider?.prepareContinuable)
    throw notResumable(`The provider "${provider?.name}" cannot give a child another turn.`);
  provider.prepareContinuable({ ...draftOf(task.descriptor.profile), ...mediaIn(content) });
  registry.requireUsable(task.descriptor.profile, task.status.routeIndex, false);
  const base = await mergedWorkOf(parts, task);
  await retries.reopenReduceFor(task);
  requireFinished(task);

  if (task.run.record.naming) store.reopenAnswer(task.id);
  task.record({ type: 'revised', base });
  const message = { kind: 'message', id: messageId, content } as const;
  task.record({ type: 'mail', mail: message });
  deliver(task, message);
  task.run.reopenings++;
  trees.openAccounts(task.tree);
  task.run.checkProblems.clear();
  trials.forget();
  if (task.run.record.status === 'killed') await runs.update(task.run, { status: 'ready' });
  await retries.start(task);
}

function requireFinished({ id, parent, descriptor, kind, status, openBelow }: Child): void {
  if (parent) throw notResumable(`${id} was started by its parent; revise the task ${descriptor.root} instead.`);
  if (kind.name !== 'agent' && kind.name !== 'best-of')
    throw notResumable(`${id} is a ${kind.name}, which has no conversation to carry on.`);
  if (isOpen(status) || openBelow > 0) throw notResumable(`${id} has not finished. Wait for it, or resume its run.`);
}

async function mergedWorkOf({ store, workspace }: RevisionParts, task: Child): Promise<string | undefined> {
  if (!task.result?.artifacts.some(({ type }) => type === 'branch')) return undefined;
  const git = await Git.open(workspace.processes, repositoryFor(task.descriptor.cwd));
  const into = task.run.record.merge?.options.into ?? targetsOf(store.read, task.run.id, task.id).at(-1);
  return (await import('../merge/where-work-is.js')).whereWorkIs(git, task.id, into);
}
