import type { Reduce } from '../../contract/child.js';
import type { Task } from '../../contract/request.js';
import type { SubagentResult } from '../../contract/result.js';
import type { FanOutOptions, Tasks } from '../../contract/runtime.js';
import type { Slots } from '../../scheduler/slots.js';
import { abortOnAny, onAbort } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import type { Redactor } from '../../util/text.js';
import type { Child } from '../child/child.js';
import { emptyResult } from '../child/results.js';
import type { RunState } from '../child/run-state.js';
import type { ChildSpec } from '../plan/planner.js';
import { feed, limitsOnTasks } from '../tree/feed.js';
import type { RunParts } from './runs.js';
import { refuseLaterTurns, type TaskStarter } from './starter.js';

type FanOutParts = RunParts & { starter: TaskStarter; slots: Slots; redact: Redactor };

/** Reads tasks no faster than slots free up and results are taken. What the tasks' source throws is thrown last. */
export async function* fanOut(
  { starter, runs, lifecycle, slots, store, redact }: FanOutParts,
  run: RunState,
  tasks: Tasks,
  options: FanOutOptions = {},
): AsyncGenerator<SubagentResult, void> {
  const { draining } = lifecycle;
  const { changes, paused } = run;
  const running = new Map<Child, Promise<void>>();
  const ready: SubagentResult[] = [];
  let thrown: { error: unknown } | undefined;
  let read = 0;
  let reduce = starter.planReduce(run, options.reduce);
  const reduced: NonNullable<Reduce['of']> = [];

  function launch(spec: ChildSpec, index: number): string {
    const { child, result } = starter.launch(run, spec, index);
    const taken = result.then((settled) => {
      running.delete(child);
      ready.push(settled);
      changes.notify();
    });
    running.set(child, taken);
    return child.id;
  }

  /** Gives false if there is none to start, or the tasks were cut short. */
  async function startReduce(): Promise<boolean> {
    const isCutShort =
      thrown || draining.aborted || paused.aborted || run.signal?.aborted || run.record.status === 'killed';
    if (!reduce || isCutShort || read === 0) return false;
    Object.assign(reduce.descriptor.reduce as Reduce, { of: reduced });
    const id = launch(reduce, read);
    reduce = undefined;
    if (!run.takesMoreTasks) await runs.update(run, { reduce: id });
    return true;
  }

  async function start(task: Task): Promise<void> {
    const index = read++;
    try {
      const spec = await starter.prepare(run, task);
      if (!isReading()) return;
      if (reduce) refuseLaterTurns(spec);
      const id = launch(spec, index);
      if (reduce) reduced.push(id);
    } catch (error) {
      const refused = redact(refusal(run, task, index, error));
      if (reduce) reduced.push({ label: refused.label, diagnostic: refused.diagnostic ?? '' });
      ready.push(refused);
      changes.notify();
    }
  }

  await runs.admit(run);
  await runs.open(run);
  const over = abortOnAny([draining, paused, run.signal]);
  const isReading = (): boolean => !over.signal.aborted && run.record.status !== 'killed';
  onAbort(over.signal, () => changes.notify());
  const limits = [
    ...limitsOnTasks(run, slots),
    { hasRoom: () => slots.hasRoomForAnyBackend(run), changes: slots.changes },
    { hasRoom: () => ready.length <= slots.concurrency, changes },
  ];
  feed(run, { items: tasks, isConsumed: true, start, limits, signal: over.signal })
    .catch((error) => {
      thrown = { error };
    })
    .then(() => over.abort());
  try {
    while (ready.length > 0 || running.size > 0 || isReading() || (await startReduce())) {
      if (!isReading()) over.abort();
      const result = ready.shift();
      if (!result) await changes.next();
      else {
        changes.notify();
        yield result;
      }
    }
    if (thrown) throw thrown.error;
    if (store.failure) throw store.failure;
  } finally {
    over.abort();
    if (!draining.aborted && !paused.aborted)
      for (const child of running.keys()) lifecycle.kill(child, 'Its caller stopped reading results.');
    await Promise.all(running.values());
  }
}

function refusal(run: RunState, task: Task | null, index: number, error: unknown): SubagentResult {
  const { label = `task ${index}`, provider = '' } = task ?? {};
  const result = emptyResult(
    { id: `${run.id}-${run.tasks++}`, run: run.id, index, label, provider },
    { stopReason: 'error', diagnostic: messageOf(error) },
  );
  return task?.input === undefined ? result : { ...result, input: task.input };
}
