import { invalid } from '../../contract/errors.js';
import { refuseExcess } from '../../contract/limits.js';
import { type Task, taskSchema } from '../../contract/request.js';
import type { SubagentResult } from '../../contract/result.js';
import type { ChildHandle, Tasks } from '../../contract/runtime.js';
import { parse } from '../../contract/schema.js';
import type { Child } from '../child/child.js';
import { awaitResult } from '../child/results.js';
import type { Blueprint } from '../plan/planner.js';
import type { Supervisor } from '../supervisor.js';
import { carryOn } from './backlog.js';
import type { RunState } from './runs.js';

/** How many tasks `submit` writes before it waits for the ones before them. */
const SUBMIT_BATCH = 500;
const OPEN_ENDED = ['prompt', 'label', 'persona', 'input', 'context', 'history'] as const;

/** Checks a task that a program gave, for the top level of a run. */
export function planTask(supervisor: Supervisor, input: Task, costIsCapped: boolean, provider?: string): Blueprint {
  for (const field of OPEN_ENDED) refuseExcess(field, input?.[field]);
  const task = parse(taskSchema, input);
  if (provider !== undefined && (task.provider ?? provider) !== provider) {
    throw invalid(`The task names the provider "${task.provider}", but it was started on "${provider}".`);
  }
  task.provider ??= provider;
  const lineage = task.parent === undefined ? [] : supervisor.forks.lineage(task.parent);
  const [parent] = lineage;
  costIsCapped ||= supervisor.forks.isCapped(lineage, 'cost');
  const cwd = parent?.descriptor.cwd ?? supervisor.config.cwd;
  const mode = task.continuable ? 'continuable' : 'foreground';
  return supervisor.planner.plan(task, { origin: 'program', mode, parent, cwd, costIsCapped });
}

export const capsCost = (run: RunState): boolean => run.record.budget.cost !== undefined;

/** Adds a top-level task to a run that is open, and sets it going. */
export function launch(
  supervisor: Supervisor,
  run: RunState,
  blueprint: Blueprint,
  index = run.tasks,
): { child: Child; result: Promise<SubagentResult> } {
  const child = supervisor.trees.create(blueprint, run, undefined, nextId(supervisor, run, blueprint), index);
  carryOn(child);
  return { child, result: awaitResult(child, () => 1) };
}

export async function start(
  supervisor: Supervisor,
  run: RunState,
  provider: string | undefined,
  task: Task,
): Promise<ChildHandle> {
  supervisor.draining.throwIfAborted();
  const blueprint = planTask(supervisor, task, capsCost(run), provider);
  await open(supervisor, run, blueprint);
  const { child, result } = launch(supervisor, run, blueprint);
  await supervisor.store.commit();
  return { id: child.id, run: run.id, result };
}

/** Stores all of a run's tasks as its backlog, or none. */
export async function submit(supervisor: Supervisor, run: RunState, tasks: Tasks): Promise<number> {
  const { runs, trees, owners, draining } = supervisor;
  run.record.status = 'loading';
  let earlier: Promise<unknown> | undefined;
  try {
    for await (const task of tasks) {
      const blueprint = planTask(supervisor, task, capsCost(run));
      if (blueprint.signal) throw invalid('A task that is stored for later cannot have a signal.');
      // What z.toJSONSchema gives is typed too, but its caller knows that only the JSON is kept.
      if (blueprint.typed && !('$schema' in blueprint.typed))
        throw invalid("A task that is stored for later cannot keep a schema's code; pass z.toJSONSchema(schema).");
      if (!run.isStored) await open(supervisor, run, blueprint);
      draining.throwIfAborted();
      const index = run.tasks;
      const { stored } = trees.write(blueprint, run, undefined, nextId(supervisor, run, blueprint), index);
      if (run.tasks % SUBMIT_BATCH > 0) continue;
      await earlier;
      earlier = stored;
    }
    await runs.open(run);
    await runs.update(run, { status: 'ready' });
    await owners.release(run.id);
    await supervisor.store.commit();
    return run.tasks;
  } catch (error) {
    if (run.isStored) {
      supervisor.store.dropRun(run.id);
      await supervisor.store.flushed();
    }
    throw error;
  }
}

/** The store and the first child's backend start side by side. */
function open({ registry, runs, draining }: Supervisor, run: RunState, { descriptor }: Blueprint): Promise<void> {
  draining.throwIfAborted();
  registry.get(descriptor.profile.route[0]?.provider ?? '').warmUp?.();
  return runs.open(run);
}

function nextId({ store, trees }: Supervisor, run: RunState, { descriptor }: Blueprint): string {
  const { parentSession: parent } = descriptor;
  const source = parent && (trees.get(parent)?.runId ?? store.read.child(parent)?.run);
  if (source && source !== run.id) store.need(run.id, source);
  return `${run.id}-${run.tasks++}`;
}
