import { deliver, isWoken, newsFor, nextMessage } from '../child/inbox.js';
import type { Activation } from './activation.js';

/** A parent that has answered does not end while a descendant is running. Says whether its turn goes on. */
export async function waitForChildren(activation: Activation): Promise<boolean> {
  const { child, signal } = activation;
  // An accepted structured output is final, so nothing more is put to the model.
  const listens = child.status.structured === undefined;
  if (child.openBelow === 0)
    return listens && newsFor(child).some(({ wakes }) => wakes) && deliver(child) !== undefined;

  if (!child.status.answered) child.record({ type: 'answered' });
  const hasMail = (): boolean => listens && isWoken(child);
  await activation.wait(
    child.until(() => child.openBelow === 0 || hasMail(), signal),
    'gives up its slot',
  );
  if (!signal.aborted && hasMail()) deliver(child, nextMessage(child));
  return true;
}
