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
  /** Does what can be done now to end their waits. */
  look(run: RunState, signal: AbortSignal): Promise<void>;
}

interface Watch {
  /** A child has begun to wait since the last look, which the store may not show yet. */
  hasNews: boolean;
  over: AbortController;
  done: Promise<void>;
}

/** Keeps a run at work while its children wait for a person or a batch, although none of them need be in memory. */
export class Waits {
  /** Each kind is watched by itself, so that a slow one holds up no other. */
  private readonly watches: Map<Awaited, Map<RunState, Watch>>;
  private readonly watching = new Set<Promise<void>>();

  constructor(
    private readonly parts: RunParts,
    kinds: Awaited[],
  ) {
    this.watches = new Map(kinds.map((kind) => [kind, new Map()]));
  }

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
    if (isHere || [...this.watches.keys()].some((kind) => kind.isAwaitedIn(run))) this.watch(run);
  }

  /** Resolves once nothing is watched any more, which is soon after the runtime has begun to close. */
  async stopped(): Promise<void> {
    await Promise.all(this.watching);
  }

  private watch(run: RunState): void {
    const { draining } = this.parts.lifecycle;
    for (const [kind, watches] of draining.aborted ? [] : this.watches) {
      const earlier = watches.get(run);
      if (earlier && !earlier.over.signal.aborted) earlier.hasNews = true;
      else {
        const watch = { hasNews: false, over: abortOnAny([draining, run.paused]), done: Promise.resolve() };
        // After a pause, the last look may still be under way.
        watch.done = this.lookUntilOver(kind, run, watch, earlier?.done).then(() => {
          this.watching.delete(watch.done);
          if (watches.get(run) === watch) watches.delete(run);
        });
        watches.set(run, watch);
        this.watching.add(watch.done);
      }
    }
  }

  private async lookUntilOver(
    kind: Awaited,
    run: RunState,
    watch: Watch,
    earlier: Promise<void> | undefined,
  ): Promise<void> {
    const { store } = this.parts;
    const { signal } = watch.over;
    const endWork = run.beginWork();
    try {
      for (await earlier; !signal.aborted; await sleep(LOOK_MS, signal)) {
        watch.hasNews = false;
        if (!(await store.flushed()) || signal.aborted) break;
        if (kind.isAwaitedIn(run)) await kind.look(run, signal);
        else if (!watch.hasNews) break;
      }
    } catch (error) {
      if (!signal.aborted) store.fail(`the run ${run.id} cannot be read back (${messageOf(error)})`);
    } finally {
      watch.over.abort();
      endWork();
    }
  }
}
