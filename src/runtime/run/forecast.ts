import type { Descriptor } from '../../contract/child.js';
import type { Task } from '../../contract/request.js';
import type { Forecast, ForecastOptions, TaskPlan, Tasks } from '../../contract/runtime.js';
import { readStore, type StoreReader } from '../../store/reader.js';
import type { EarlierTask } from '../after/order.js';
import type { RunState } from '../child/run-state.js';
import type { ChildSpec } from '../plan/planner.js';
import { Reuse, type ReuseParts } from '../reuse/reuse.js';
import { admit } from './admission.js';
import { firstRequestOf } from './dry-request.js';
import { Forecaster } from './forecaster.js';
import { LaterTasks } from './later-tasks.js';
import { refuseLaterTurns, storable, type TaskStarter } from './starter.js';

export function toTaskPlan(task: Pick<Descriptor, 'label' | 'budget' | 'profile' | 'check' | 'bestOf'>): TaskPlan {
  const { label, budget, profile, check, bestOf } = task;
  const { route, escalate, policy } = profile;
  const escalation = route.findIndex((each) => each.escalation);
  const [provider = '', ...fallback] = route
    .slice(0, escalation < 0 ? undefined : escalation)
    .map((each) => each.provider);
  const effort = route[0]?.plan.effort ?? profile.effort ?? null;
  const checking = {
    ...(check && { check: check.shown }),
    ...(escalate && { escalate }),
    ...(bestOf && { bestOf: bestOf.count }),
  };
  return { label, provider, fallback, model: profile.model ?? null, effort, policy, budget, ...checking };
}

/** For a dry run. It reads through a connection of its own, since the runtime's would make a store where there is none. */
export async function withoutStoring<T>(
  parts: ReuseParts,
  run: RunState,
  work: (store: StoreReader | undefined) => Promise<T>,
): Promise<T> {
  const opened = readStore(parts.config.state);
  try {
    const store = opened?.vouchedFor || parts.config.stateIsNamed ? opened : undefined;
    await admit(run.record, store, parts);
    return await work(store);
  } finally {
    opened?.close();
  }
}

/** Takes the tasks through all that `submit` would, for a run that is never stored. */
export function forecast(
  parts: ReuseParts,
  starter: TaskStarter,
  run: RunState,
  tasks: Tasks,
  { onTask, reduce: asked }: ForecastOptions,
): Promise<Forecast> {
  const { naming = {}, merge, fix, budget } = run.record;
  const [reuse, forecaster] = [new Reuse(parts, naming, fix ? undefined : merge?.options.into), new Forecaster()];
  const reduce = starter.planReduce(run, asked);
  return withoutStoring(parts, run, async (store) => {
    const earlier = store?.hasTable('answers') ? store : undefined;
    const add = async (task: Task, spec: ChildSpec, index: number): Promise<EarlierTask> => {
      const match = earlier && (await reuse.match(spec, earlier));
      if (reduce) refuseLaterTurns(spec);
      const size = {
        tokens: forecaster.add(spec, match ?? {}),
        contextWindow: spec.descriptor.profile.route[0]?.plan.contextWindow,
        firstRequest: () => firstRequestOf(spec, Date.now()),
      };
      await onTask?.(task, { ...toTaskPlan(spec.descriptor), ...(match?.reused && { reused: true }), ...size }, index);
      const { label, cwd, isolation, base } = spec.descriptor;
      const reused = match?.reused && match.earlier?.result;
      return { id: String(index), label, cwd, isolation, base, ...match?.placed, reused };
    };
    const [plan, later, kept] = [starter.listPlanner(run), new LaterTasks(), new Map<number, Task>()];
    const others: EarlierTask[] = [];
    for await (const task of starter.chosen(run, tasks)) {
      const [spec, index] = [storable(plan(task)), others.length + kept.size];
      if (later.keep(spec, index)) kept.set(index, task);
      else others.push(await add(task, spec, index));
      if (index + 1 === naming.limit) break;
    }
    if (!later.isEmpty)
      await later.addAll(
        others,
        (other) => other,
        (spec, index) => add(kept.get(index) as Task, spec, index),
      );
    return forecaster.total(budget, reduce?.descriptor.profile);
  });
}
