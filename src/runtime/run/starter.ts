import { invalid } from '../../contract/errors.js';
import { refuseExcess } from '../../contract/limits.js';
import { parse } from '../../contract/parse.js';
import { type Task, taskSchema } from '../../contract/request.js';
import type { SubagentResult } from '../../contract/result.js';
import type { ChildHandle, Tasks } from '../../contract/runtime.js';
import type { Child } from '../child/child.js';
import { awaitResult, reusedResult } from '../child/results.js';
import type { RunState } from '../child/run-state.js';
import type { ChildSpec, Planner } from '../plan/planner.js';
import type { Match, NamedRuns } from '../reuse/reuse.js';
import type { Forks } from './forks.js';
import type { RunParts } from './runs.js';
import type { TypedRuns } from './typed-runs.js';

const SUBMIT_BATCH = 500;
const UNBOUNDED_FIELDS = ['prompt', 'label', 'persona', 'input', 'context', 'history'] as const;

export class TaskStarter {
  constructor(
    private readonly parts: RunParts & {
      forks: Forks;
      named: NamedRuns;
      typedRuns: TypedRuns;
      planner: Planner;
      cwd: string;
    },
  ) {}

  plan(input: Task, runCapsCost: boolean, provider?: string): ChildSpec {
    const { forks, planner } = this.parts;
    for (const field of UNBOUNDED_FIELDS) refuseExcess(field, input?.[field]);
    const task = parse(taskSchema, input);
    if (provider !== undefined && (task.provider ?? provider) !== provider) {
      throw invalid(`The task names the provider "${task.provider}", but it was started on "${provider}".`);
    }
    task.provider ??= provider;
    const lineage = task.parent === undefined ? [] : forks.lineage(task.parent);
    const [parent] = lineage;
    const costIsCapped = runCapsCost || forks.isCapped(lineage, 'cost');
    const cwd = parent?.descriptor.cwd ?? this.parts.cwd;
    const mode = task.continuable ? 'continuable' : 'foreground';
    return planner.plan(task, { origin: 'program', mode, parent, cwd, costIsCapped });
  }

  /** Nothing for a run that keeps no answers, so that it has nothing to wait for. */
  match(run: RunState, spec: ChildSpec): Promise<Match> | undefined {
    return this.parts.named.match(run, spec);
  }

  launch(
    run: RunState,
    spec: ChildSpec,
    match: Match | undefined,
    index = run.tasks,
  ): { child: Child; result: Promise<SubagentResult> } {
    const { trees, lifecycle } = this.parts;
    const id = this.nextId(run, spec, match);
    const reused = this.writeReused(run, spec, match, id, index);
    if (reused) {
      const result = awaitResult(reused, () => 1, lifecycle.draining);
      return { child: reused, result: result.then((stored) => ({ ...stored, structured: match?.reused?.structured })) };
    }
    const child = trees.create(spec, run, undefined, id, index);
    lifecycle.activateSubtree(child);
    return { child, result: awaitResult(child, () => 1, lifecycle.draining) };
  }

  async start(run: RunState, provider: string | undefined, task: Task): Promise<ChildHandle> {
    this.parts.lifecycle.draining.throwIfAborted();
    const spec = this.plan(task, run.capsCost, provider);
    const match = run.record.naming && (await this.match(run, spec));
    await this.open(run, spec);
    const { child, result } = this.launch(run, spec, match);
    await this.parts.store.commit();
    return { id: child.id, run: run.id, result };
  }

  async submit(run: RunState, tasks: Tasks): Promise<number> {
    const { store, runs, trees, lifecycle } = this.parts;
    run.record.status = 'loading';
    let earlier: Promise<unknown> | undefined;
    try {
      for await (const task of tasks) {
        const spec = this.plan(task, run.capsCost);
        const { signal, typed } = spec.unstored ?? {};
        if (signal) throw invalid('A task that is stored for later cannot have a signal.');
        if (typed) this.parts.typedRuns.setForTask(run.id, run.tasks, typed);
        const match = run.record.naming && (await this.match(run, spec));
        if (!run.isStored) await this.open(run, spec);
        lifecycle.draining.throwIfAborted();
        const index = run.tasks;
        const id = this.nextId(run, spec, match);
        const { stored } =
          this.writeReused(run, spec, match, id, index) ?? trees.write(spec, run, undefined, id, index);
        if (run.tasks === run.record.naming?.limit) break;
        if (run.tasks % SUBMIT_BATCH > 0) continue;
        await earlier;
        earlier = stored;
      }
      await runs.open(run);
      await runs.update(run, { status: 'ready' });
      await runs.release(run.id);
      await store.commit();
      return run.tasks;
    } catch (error) {
      this.parts.typedRuns.forget(run.id);
      if (run.isStored) {
        // A child's row is written last in its commit, so one that is still on its way would be missed.
        await store.flushed();
        store.dropRun(run.id);
        await store.flushed();
      }
      throw error;
    }
  }

  /** Stores a task that has ended already, with an earlier answer and no conversation. */
  private writeReused(
    run: RunState,
    spec: ChildSpec,
    match: Match | undefined,
    id: string,
    index: number,
  ): Child | undefined {
    if (!match?.reused || !match.earlier) return undefined;
    const { descriptor } = spec;
    const child = this.parts.trees.write({ descriptor, prompt: [] }, run, undefined, id, index);
    child.record({ type: 'result', result: reusedResult(match.earlier.result, child.descriptor) });
    return child;
  }

  /** The store and the first child's provider start side by side. */
  private open(run: RunState, { unstored }: ChildSpec): Promise<void> {
    this.parts.lifecycle.draining.throwIfAborted();
    unstored?.providers?.[0]?.warmUp?.();
    return this.parts.runs.open(run);
  }

  /** A fork's log points at its parent's, so this also keeps the parent's run from `gc`. */
  private nextId(
    run: RunState,
    { descriptor: { parentSession: parent } }: ChildSpec,
    match: Match | undefined,
  ): string {
    const { store, trees } = this.parts;
    const source = parent && (trees.get(parent)?.run.id ?? store.read.child(parent)?.run);
    if (source && source !== run.id) store.need(run.id, source);
    const id = `${run.id}-${run.tasks++}`;
    if (match) store.saveAnswer(id, run.record.naming?.name ?? '', match.key, match.reused && match.earlier);
    return id;
  }
}
