import type { Config } from '../../config/schema.js';
import { withPlace } from '../../config/tasks/place.js';
import { strictCheckOf } from '../../contract/check.js';
import type { Profile } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import { refuseExcess } from '../../contract/limits.js';
import { parse } from '../../contract/parse.js';
import { type ReduceOptions, reduceSchema, type Task, taskSchema } from '../../contract/request.js';
import type { SubagentResult } from '../../contract/result.js';
import type { ChildHandle, Tasks } from '../../contract/runtime.js';
import type { EarlierTask } from '../after/order.js';
import { type CheckTrials, RunTrials } from '../checks/trials.js';
import type { Child } from '../child/child.js';
import { awaitResult } from '../child/results.js';
import type { RunState } from '../child/run-state.js';
import type { ChildStatus } from '../child/status.js';
import { turnEvents } from '../child/turn-events.js';
import type { Events } from '../events.js';
import type { ChildSpec, Placement, Planner } from '../plan/planner.js';
import type { NamedRuns } from '../reuse/reuse.js';
import type { Forks } from './forks.js';
import { LaterTasks } from './later-tasks.js';
import type { RunParts } from './runs.js';
import { sampleOf } from './sample.js';
import type { TypedRuns } from './typed-runs.js';

const SUBMIT_BATCH = 128;
const UNBOUNDED_FIELDS = ['prompt', 'label', 'persona', 'input', 'context', 'history'] as const;

export class TaskStarter {
  constructor(
    private readonly parts: RunParts & {
      forks: Forks;
      named: NamedRuns;
      typedRuns: TypedRuns;
      planner: Planner;
      events: Events;
      /** Rejects if a backend cannot do what only its server can tell. */
      verify(profile: Profile): Promise<unknown> | undefined;
      trials: CheckTrials;
      config: Pick<Config, 'cwd' | 'notify'>;
    },
  ) {}

  plan(run: RunState, input: Task, provider?: string, bases?: Placement['bases']): ChildSpec {
    const { forks, planner } = this.parts;
    for (const field of UNBOUNDED_FIELDS) refuseExcess(field, input?.[field]);
    const task = parse(taskSchema, input);
    if (provider !== undefined && (task.provider ?? provider) !== provider) {
      throw invalid(`The task names the provider "${task.provider}", but it was started on "${provider}".`);
    }
    task.provider ??= provider;
    if (run.record.merge) task.isolation = 'worktree';
    const lineage = task.parent === undefined ? [] : forks.lineage(task.parent);
    const [parent] = lineage;
    const costIsCapped = run.capsCost || forks.isCapped(lineage, 'cost');
    const cwd = parent?.descriptor.cwd ?? this.parts.config.cwd;
    const mode = task.continuable ? 'continuable' : 'foreground';
    return planner.plan(task, { origin: 'program', mode, parent, cwd, costIsCapped, bases });
  }

  /** For the tasks of one list, which start from the same commit if they name the same base. */
  listPlanner(run: RunState): (task: Task) => ChildSpec {
    const bases = new Map<string, string>();
    return (task) => this.plan(run, task, undefined, bases);
  }

  /** Plan it before any task, so that nothing is spent on answers that could not be reduced. */
  planReduce(run: RunState, options: ReduceOptions | undefined): ChildSpec | undefined {
    if (options === undefined) return undefined;
    const { planner, config } = this.parts;
    const placement = { origin: 'program', mode: 'foreground', parent: undefined, cwd: config.cwd } as const;
    try {
      refuseExcess('prompt', options);
      return planner.planReduce(parse(reduceSchema, options), { ...placement, costIsCapped: run.capsCost });
    } catch (error) {
      throw withPlace(error, 'reduce');
    }
  }

  /** Those of the tasks that the run takes. */
  chosen(run: RunState, tasks: Tasks): Tasks {
    const size = run.record.naming?.sample;
    const plan = this.listPlanner(run);
    const check = (task: Task): void => {
      if (plan(task).after)
        throw invalid('A sample may lack the tasks that this one comes after. Use a limit instead.');
    };
    return size ? sampleOf(tasks, size, check) : tasks;
  }

  /** Plans a task and, in a run that keeps its answers, matches it with those of earlier runs. */
  prepare(run: RunState, task: Task): ChildSpec | Promise<ChildSpec> {
    return this.parts.named.match(run, startable(this.plan(run, task)));
  }

  launch(run: RunState, spec: ChildSpec, index = run.tasks): { child: Child; result: Promise<SubagentResult> } {
    const { trees, lifecycle } = this.parts;
    const child = trees.create(spec, run, undefined, this.idFor(run, spec, run.tasks++), index);
    lifecycle.activateSubtree(child);
    const result = awaitResult(child, () => 1, lifecycle.draining);
    const { reused } = child.unstored;
    return { child, result: reused ? result.then((stored) => ({ ...stored, structured: reused.structured })) : result };
  }

  async start(run: RunState, planned: ChildSpec): Promise<ChildHandle> {
    this.parts.lifecycle.draining.throwIfAborted();
    await Promise.all([this.parts.runs.admit(run), this.parts.verify(planned.descriptor.profile)]);
    const spec = await this.parts.named.match(run, startable(planned));
    await this.open(run, spec);
    const { child, result } = this.launch(run, spec);
    await this.parts.store.commit();
    const { id } = child;
    const sources = { ...this.parts, draining: this.parts.lifecycle.draining };
    return { id, run: run.id, result, events: () => turnEvents(sources, id, result) };
  }

  /** Stores all of a run's tasks, or none. Each is planned before the next is read. */
  async submit<Item>(
    run: RunState,
    tasks: Iterable<Item> | AsyncIterable<Item>,
    plan: (task: Item) => ChildSpec,
    reduce?: ChildSpec,
  ): Promise<{ run: string; tasks: number }> {
    const { store, runs, trees, lifecycle, named } = this.parts;
    await runs.admit(run);
    run.record.status = 'loading';
    const trials = new RunTrials(this.parts.trials, lifecycle.draining, (text) => this.parts.config.notify?.(text));
    let earlier: Promise<unknown> | undefined;
    const write = async (planned: ChildSpec, index: number): Promise<ChildStatus> => {
      const spec = await named.match(run, planned);
      const verifying = spec.answer?.reused ? undefined : this.parts.verify(spec.descriptor.profile);
      if (verifying) await verifying;
      // A trial uses the state folder, which the store first makes, checks and hides from git.
      if (!run.isStored) await this.open(run, spec);
      const { descriptor, answer, unstored } = spec;
      const check = descriptor.check && strictCheckOf(descriptor.check);
      if (check && !answer?.reused && !unstored?.providers?.[0]?.remote)
        await trials.add({ ...descriptor, check, run: run.id });
      const typed = unstored?.typed;
      if (typed) this.parts.typedRuns.setForTask(run.id, index, typed);
      lifecycle.draining.throwIfAborted();
      const { stored, status } = trees.write(spec, run, undefined, this.idFor(run, spec, index), index);
      if ((index + 1) % SUBMIT_BATCH === 0) {
        await earlier;
        earlier = stored;
      }
      return status;
    };
    try {
      const later = new LaterTasks();
      for await (const task of tasks) {
        const [spec, index] = [storable(plan(task)), run.tasks++];
        if (reduce) refuseLaterTurns(spec);
        if (!later.keep(spec, index)) await write(spec, index);
        if (run.tasks === run.record.naming?.limit) break;
      }
      if (!later.isEmpty) {
        await store.commit();
        await later.addAll(
          run.isStored ? [...store.read.tasks(run.id)] : [],
          ({ id }) => asEarlier(trees.peek(id)),
          async (spec, index) => asEarlier(await write(spec, index)),
        );
      }
      if (reduce && run.tasks > 0) {
        const index = run.tasks++;
        run.record.reduce = trees.write(reduce, run, undefined, this.idFor(run, reduce, index), index).id;
      }
      trials.end();
      await runs.open(run);
      await runs.update(run, { status: 'ready' });
      await runs.release(run.id);
      await store.commit();
      return { run: run.id, tasks: run.tasks };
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

  /** Adds tasks to a run that is under way. They are stored together with whatever else the caller changes in this tick. */
  async append(run: RunState, specs: ChildSpec[], first: number, signal: AbortSignal): Promise<void> {
    const { named, trees } = this.parts;
    const matched: ChildSpec[] = [];
    for (const spec of specs) matched.push(await named.match(run, spec));
    signal.throwIfAborted();
    for (const [n, spec] of matched.entries())
      trees.write(spec, run, undefined, this.idFor(run, spec, first + n), first + n);
  }

  /** The store and the first child's provider start side by side. */
  private open(run: RunState, { unstored }: ChildSpec): Promise<void> {
    this.parts.lifecycle.draining.throwIfAborted();
    unstored?.providers?.[0]?.warmUp?.();
    return this.parts.runs.open(run);
  }

  /** A fork's log points at its parent's, so this also keeps the parent's run from `gc`. */
  private idFor(run: RunState, { descriptor: { parentSession: parent } }: ChildSpec, number: number): string {
    const { store, trees } = this.parts;
    const source = parent && (trees.get(parent)?.run.id ?? store.read.child(parent)?.run);
    if (source && source !== run.id) store.need(run.id, source);
    return `${run.id}-${number}`;
  }
}

/** Among many tasks, one whose file cannot be read fails by itself. A task that is alone is refused. */
export function attached(spec: ChildSpec): ChildSpec {
  if (spec.descriptor.unattached) throw invalid(spec.descriptor.unattached.why);
  return spec;
}

const asEarlier = ({ descriptor, results: [result] }: ChildStatus): EarlierTask => ({ ...descriptor, reused: result });

function startable(spec: ChildSpec): ChildSpec {
  if (spec.after) throw invalid('after needs the whole list of tasks at once, so give them to submit.');
  return spec;
}

export function refuseLaterTurns({ descriptor }: ChildSpec): void {
  if (descriptor.mode === 'continuable')
    throw invalid('A reduce would miss the later answers of a continuable task, so a run cannot have both.');
}

export function storable(spec: ChildSpec): ChildSpec {
  if (spec.unstored?.signal) throw invalid('A task that is stored for later cannot have a signal.');
  return spec;
}
