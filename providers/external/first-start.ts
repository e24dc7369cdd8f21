import { unlessAborted } from '../../src/util/abort.js';
import { deferred } from '../../src/util/deferred.js';
import { within } from '../../src/util/within.js';

const MAX_WAIT_MS = 30_000;

const firsts = new WeakMap<object, Promise<void>>();

/**
 * An agent sets up its home folder when it first runs after an install or an update, and two that do so at once can
 * crash. So a provider's first process starts alone. Call what this returns once the agent has spoken or gone.
 */
export async function awaitFirstStart(provider: object, signal: AbortSignal): Promise<() => void> {
  const first = firsts.get(provider);
  const { promise, resolve } = deferred();
  if (first) await within(MAX_WAIT_MS, unlessAborted(first, signal));
  else firsts.set(provider, promise);
  return resolve;
}
