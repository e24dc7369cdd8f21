import type { MergeResult, PullRequest } from '../../contract/merge.js';
import type { RunMerge } from '../../store/records.js';
import { abortOnAny } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import type { RunState } from '../child/run-state.js';
import type { Merger, MergerParts } from '../merge/merger.js';
import type { MergeRequest } from '../merge/request.js';
import type { Fixes } from './fixes.js';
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

  constructor(private readonly parts: RunParts & MergerParts & { fixes: Fixes }) {}

  get isIdle(): boolean {
    return this.underWay.size + this.finishing.size === 0;
  }

  /** For a merge that is asked for. With `pr`, what came of that is in the run's record. */
  merge(request: MergeRequest): Promise<MergeResult[]> {
    const run = this.parts.runs.get(request.run);
    return this.during(run, request.signal, async (merger, signal) => {
      const { workspace, cwd } = this.parts;
      if (request.pr)
        await (await import('../merge/pull-request.js')).verifyRemote(workspace, cwd, request.into, signal);
      const results = await merger.merge(request, signal);
      if (request.pr) await this.send(run, request, signal);
      return results;
    });
  }

  private async send(run: RunState, options: RunMerge['options'], signal: AbortSignal): Promise<PullRequest> {
    const { sendPullRequest } = await import('../merge/pull-request.js');
    const pullRequest = await sendPullRequest(this.parts, run.record, options, signal);
    await this.parts.runs.update(run, { pullRequest });
    return pullRequest;
  }

  /** The run is `running` meanwhile, and `stop` ends the work. */
  private async during<T>(
    run: RunState,
    signal: AbortSignal | undefined,
    work: (merger: Merger, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { runs, lifecycle, store } = this.parts;
    const endWork = run.beginWork();
    const stop = abortOnAny([lifecycle.draining, signal]);
    this.merger ??= import('../merge/merger.js').then(({ Merger }) => new Merger(this.parts));
    const merging = Promise.all([this.merger, runs.update(run, { isMerging: true })]).then(([merger]) =>
      work(merger, stop.signal),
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
    const { store, lifecycle, fixes } = this.parts;
    const isStopped = (): boolean => lifecycle.draining.aborted || run.paused.aborted || run.record.status === 'killed';
    if (!(await store.flushed()) || isStopped() || store.read.hasOpenTurns(run.id)) return;
    const { options, state } = run.record.merge as RunMerge;
    try {
      const end = await this.during(run, undefined, async (merger, signal) => {
        await merger.merge({ ...options, run: run.id, onlyVerifies: state === 'verifying' }, signal);
        if (run.record.fix && (await fixes.nextPass(run, state !== 'verifying', signal))) return undefined;
        const sent = options.pr ? await this.send(run, options, signal) : undefined;
        return { failure: (sent?.status === 'failed' && sent.diagnostic) || undefined };
      });
      if (end && !this.wanted.has(run)) await this.enter(run, 'done', end.failure);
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
