import { abortOnAny, onAbort, sleep } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import type { RunParts } from '../run/runs.js';

/** Another process may end a wait, and tells only the store. */
const LOOK_MS = 200;

/** Something that children wait for. */
export interface Awaited {
  /** As far as the store can tell. */
  isAwaitedIn(run: RunState): boolean;
  /** Ends the waits that are over. */
  look(run: RunState, signal: AbortSignal): Promise<void>;
}

/** Keeps a run at work while its children wait for a person or a batch, although none of them need be in memory. */
export class Waits {
  /** For each run that is being watched: whether a child has begun to wait since the last look. */
  private readonly watched = new Map<RunState, { hasNews: boolean; signal: AbortSignal }>();
  private readonly watching = new Set<Promise<void>>();

  constructor(
    private readonly parts: RunParts,
    private readonly kinds: Awaited[],
  ) {}

  /** With no turn under way, nothing else listens to its caller's signals. Whoever gave those keeps it in memory anyway. */
  follow(child: Child): void {
    const { lifecycle } = this.parts;
    const signals = [child.unstored.signal, child.run.signal].filter((signal) => signal !== undefined);
    this.watch(child.run);
    if (signals.length === 0) return;
    const over = abortOnAny([lifecycle.draining, child.run.paused]);
    const kill = (): void => lifecycle.kill(child, 'Its caller aborted it.');
    for (const signal of signals) onAbort(over.signal, onAbort(signal, kill));
    void child.until(() => !child.status.waitsFor, over.signal).then(() => over.abort());
  }

  /** For a run that is resumed, whose waiting children stay in the store. */
  watchIfAwaited(run: RunState): void {
    const isHere = this.parts.trees.all.some((child) => child.run === run && child.status.waitsFor);
    if (isHere || this.kinds.some((kind) => kind.isAwaitedIn(run))) this.watch(run);
  }

  private watch(run: RunState): void {
    if (this.parts.lifecycle.draining.aborted) return;
    const known = this.watched.get(run);
    if (known && !known.signal.aborted) {
      known.hasNews = true;
      return;
    }
    const done = this.lookUntilOver(run).finally(() => this.watching.delete(done));
    this.watching.add(done);
  }

  /** Resolves once nothing is watched any more, which is soon after the runtime has begun to close. */
  async stopped(): Promise<void> {
    await Promise.all(this.watching);
  }

  private async lookUntilOver(run: RunState): Promise<void> {
    const { lifecycle, store } = this.parts;
    const over = abortOnAny([lifecycle.draining, run.paused]);
    const watch = { hasNews: false, signal: over.signal };
    this.watched.set(run, watch);
    const endWork = run.beginWork();
    try {
      while (!over.signal.aborted) {
        watch.hasNews = false;
        await store.flushed();
        const awaited = over.signal.aborted ? [] : this.kinds.filter((kind) => kind.isAwaitedIn(run));
        if (awaited.length === 0 && !watch.hasNews) break;
        await Promise.all(awaited.map((kind) => kind.look(run, over.signal)));
        await sleep(LOOK_MS, over.signal);
      }
    } catch (error) {
      store.fail(`the run ${run.id} cannot be read back (${messageOf(error)})`);
    } finally {
      over.abort();
      if (this.watched.get(run) === watch) this.watched.delete(run);
      endWork();
    }
  }
}
