import type { MergeResult } from '../../contract/merge.js';
import type { RunMerge } from '../../store/records.js';
import { abortOnAny } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import type { RunState } from '../child/run-state.js';
import type { Merger, MergerParts } from '../merge/merger.js';
import type { MergeRequest } from '../merge/request.js';
import type { RunParts } from './runs.js';

interface UnderWay {
  run: RunState;
  stop: AbortController;
  done: Promise<unknown>;
}

/** The merges of the runs that we own: those that are asked for, and the one that a run was submitted with. */
export class RunMerges {
  private merger: Promise<Merger> | undefined;
  private readonly underWay = new Set<UnderWay>();
  /** The runs whose own merge is to be tried once nothing else is at work in them, and those where it is being. */
  private readonly wanted = new WeakSet<RunState>();
  private readonly finishing = new Map<RunState, Promise<void>>();

  constructor(private readonly parts: RunParts & MergerParts) {}

  get isIdle(): boolean {
    return this.underWay.size + this.finishing.size === 0;
  }

  /** The run is `running` meanwhile, and `stop` ends the merge. */
  async merge(request: MergeRequest): Promise<MergeResult[]> {
    const { runs, lifecycle, store } = this.parts;
    const run = runs.get(request.run);
    const endWork = run.beginWork();
    const stop = abortOnAny([lifecycle.draining, request.signal]);
    this.merger ??= import('../merge/merger.js').then(({ Merger }) => new Merger(this.parts));
    const merging = Promise.all([this.merger, runs.update(run, { isMerging: true })]).then(([merger]) =>
      merger.merge(request, stop.signal),
    );
    const done = Promise.allSettled([merging]).then(async () => {
      stop.abort();
      if (this.of(run).length === 1) await runs.update(run, { isMerging: undefined });
      this.underWay.delete(merge);
      endWork();
      await store.flushed();
    });
    const merge: UnderWay = { run, stop, done };
    this.underWay.add(merge);
    await done;
    return merging;
  }

  /** For `kill` and `pause`. Once it resolves, the run's merges move no branch. */
  async stop(run: RunState): Promise<void> {
    for (const { stop } of this.of(run)) stop.abort();
    await Promise.all(this.of(run).map(({ done }) => done));
  }

  async idle(): Promise<void> {
    while (!this.isIdle) await Promise.all([...this.finishing.values(), ...[...this.underWay].map(({ done }) => done)]);
  }

  /** One of the run's tasks has a new result, so its merge is due again. */
  taskEnded(run: RunState): void {
    if (!run.record.merge) return;
    this.wanted.add(run);
    if (run.record.merge.state !== 'due') void this.enter(run, 'due');
  }

  /** A resume carries on a merge that was cut off or failed, and looks again at one that was done. */
  async resumed(run: RunState): Promise<void> {
    const state = run.record.merge?.state;
    if (!state || this.finishing.has(run) || run.record.status === 'killed') return;
    this.wanted.add(run);
    await this.enter(run, state === 'done' || state === 'verifying' ? 'verifying' : 'due');
  }

  /** Whoever finishes a run merges it. The run stays at work from its last result to the end of that. */
  finishIfWanted(run: RunState): void {
    if (!this.wanted.delete(run)) return;
    const endWork = run.beginWork();
    const finished = this.finish(run).then(() => {
      this.finishing.delete(run);
      endWork();
    });
    this.finishing.set(run, finished);
  }

  private async finish(run: RunState): Promise<void> {
    const { store, lifecycle } = this.parts;
    const isStopped = (): boolean => lifecycle.draining.aborted || run.paused.aborted || run.record.status === 'killed';
    if (!(await store.flushed()) || isStopped() || store.read.hasOpenTurns(run.id)) return;
    const { options, state } = run.record.merge as RunMerge;
    try {
      await this.merge({ ...options, run: run.id, onlyVerifies: state === 'verifying' });
      if (!this.wanted.has(run)) await this.enter(run, 'done');
    } catch (error) {
      if (!isStopped()) await this.enter(run, 'failed', messageOf(error));
    }
    await store.flushed();
  }

  private enter(run: RunState, state: RunMerge['state'], failure?: string): Promise<void> {
    return this.parts.runs.update(run, { merge: { ...(run.record.merge as RunMerge), state, failure } });
  }

  private of(run: RunState): UnderWay[] {
    return [...this.underWay].filter((merge) => merge.run === run);
  }
}
