import { invalid, notResumable } from '../../contract/errors.js';
import { parse } from '../../contract/parse.js';
import type { SubagentResult } from '../../contract/result.js';
import type { ResumeOptions } from '../../contract/runtime.js';
import { hasRequests } from '../../store/batches.js';
import { isAlive } from '../../store/owner.js';
import type { Store } from '../../store/store.js';
import { onAbort } from '../../util/abort.js';
import { Changes } from '../../util/deferred.js';
import type { Events } from '../events.js';
import type { Registry } from '../plan/registry.js';
import type { Ownership } from '../run/ownership.js';
import type { Runs } from '../run/runs.js';
import type { TypedRuns } from '../run/typed-runs.js';
import { commandSchema } from './commands.js';
import type { Dispatcher } from './dispatcher.js';

/** How often the store is looked at, for a pause and for what another process has done. */
const POLL_MS = 200;

interface ResumeParts {
  store: Store;
  events: Events;
  runs: Runs;
  ownership: Ownership;
  dispatcher: Dispatcher;
  typedRuns: TypedRuns;
  registry: Registry;
}

/** Has a run's owner finish it, and reads its results from the store, so that a slow reader costs no memory. */
export async function* resume(
  parts: ResumeParts,
  asked: string | undefined,
  { outputSchema, ...options }: ResumeOptions,
): AsyncGenerator<SubagentResult, void> {
  const { store, events, runs, ownership, dispatcher, typedRuns } = parts;
  const { draining } = ownership;
  draining.throwIfAborted();
  const id = asked === undefined ? store.read.latestRun()?.id : (store.read.findRun(asked)?.id ?? asked);
  if (id === undefined) throw notResumable('No run has been stored here yet.');

  const changes = new Changes();
  const wake = (): void => changes.notify();
  const listeners = [events.on('subagent/end', ({ run }) => run === id && wake()), onAbort(draining, wake)];
  // A continuable task may take more turns meanwhile, but it is given once.
  const given = new Set<number>();
  const isPaused = (): boolean => store.read.run(id)?.status === 'paused';
  const hasWorkLeft = (): boolean => {
    if (store.read.hasOpenTurns(id) || hasRequests(store.read, id)) return true;
    const { status, merge } = store.read.run(id) ?? {};
    return status === 'ready' && (merge?.state === 'due' || merge?.state === 'verifying');
  };
  let cursor = 0;
  let hasFailures = false;
  try {
    const command = parse(commandSchema, { ...options, type: 'resume', id });
    if (outputSchema) typedRuns.setForRun(id, outputSchema);
    let owner = await claim(parts, id);
    await dispatcher.dispatch(id, command);
    while (!draining.aborted) {
      const ended = changes.next();
      // A message may have lifted a pause before it was seen here, and left the rest of the run suspended.
      const isLeft = owner === undefined && !runs.find(id)?.isAtWork;
      if (isLeft) await store.flushed();
      if (draining.aborted) break;
      const isOver = isLeft || !hasWorkLeft() || isPaused();
      for (const { row, result, cursor: next } of store.read.results(id, cursor)) {
        cursor = next;
        if (given.has(row)) continue;
        given.add(row);
        yield typedRuns.schemaOf(result) ? await typedRuns.parsed(result) : result;
        hasFailures ||= result.stopReason !== 'completed';
        if (draining.aborted) break;
      }
      if (isOver && !draining.aborted) {
        // Its schemas are of no more use, unless a task may yet be retried or go on.
        if (!hasFailures && !store.read.hasOpenTurns(id)) typedRuns.forget(id);
        const failure = store.read.run(id)?.merge?.failure;
        if (failure) throw invalid(failure);
        return;
      }
      const timer = setTimeout(wake, POLL_MS);
      await ended;
      clearTimeout(timer);
      if (owner === undefined || draining.aborted || isPaused()) continue;
      const before = owner;
      owner = await claim(parts, id);
      if (owner !== before && !isPaused()) await dispatcher.dispatch(id, { type: 'resume', id });
    }
  } catch (error) {
    if (!draining.aborted) throw error;
  } finally {
    for (const forget of listeners) forget();
  }
  if (store.failure) throw store.failure;
}

/**
 * A run that was begun elsewhere, or before a pause, may need a key that this process lacks. That is refused before the
 * run is taken, so that a process which has the key can still take it.
 */
async function claim({ store, ownership, registry }: ResumeParts, id: string): Promise<string | undefined> {
  const owner = ownership.ownerOf(id);
  const { status } = store.read.run(id) ?? {};
  const goesOnHere = owner === (await ownership.address()) ? status === 'paused' : !(await isAlive(owner));
  ownership.draining.throwIfAborted();
  if (goesOnHere && status !== 'killed')
    for (const { profile, at, hasStarted } of store.read.openRoutes(id))
      registry.requireUsable(profile, at, !hasStarted);
  return ownership.claim(id);
}
