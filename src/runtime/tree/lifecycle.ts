import type { StopKind } from '../../contract/log.js';
import type { StopCause } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import type { Child } from '../child/child.js';
import { isOpen } from '../child/status.js';

/** Stops a child's turn, or with `kill` the child itself. Its descendants are stopped first, and end first. */
export function stop(child: Child, asked: StopKind, cause: StopCause): void {
  const { life } = child;
  const kind = asked === 'interrupt' && life.descriptor.mode !== 'continuable' ? 'kill' : asked;
  if (asked === 'interrupt' && !isOpen(life)) return;
  const applies = isOpen(life)
    ? life.stop?.kind !== kind && life.stop?.kind !== 'kill'
    : life.state === 'idle' && kind === 'kill';
  if (applies) child.record({ type: 'stop', kind, cause });

  const inherited =
    cause.stopReason === 'aborted' ? cause : aborted(`Its ancestor ${child.id} stopped with ${cause.stopReason}.`);
  for (const below of child.children) {
    if (kind !== 'interrupt') stop(below, kind, inherited);
    else if (below.descriptor.mode === 'foreground') stop(below, 'interrupt', inherited);
  }
  if (kind !== 'interrupt') for (const fork of child.forks) stop(fork, kind, inherited);
  // A suspended child is activated only to be given its result.
  child.supervisor.activate(child);
  child.activation?.abort();
}

/** Resolves once every child in this subtree that is being stopped has its result. */
export async function stopped(children: Iterable<Child>): Promise<void> {
  await Promise.all([...children].map((child) => child.life.stop && child.until(() => !child.life.stop)));
}
