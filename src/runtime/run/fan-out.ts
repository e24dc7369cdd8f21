import { setImmediate as nextTick } from 'node:timers/promises';
import type { Task } from '../../contract/request.js';
import type { SubagentResult } from '../../contract/result.js';
import type { Tasks } from '../../contract/runtime.js';
import type { Slots } from '../../scheduler/slots.js';
import { onAbort } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import type { Redactor } from '../../util/text.js';
import type { Child } from '../child/child.js';
import { emptyResult } from '../child/results.js';
import type { RunState } from '../child/run-state.js';
import { TASKS_PER_TICK } from './backlog.js';
import type { RunParts } from './runs.js';
import type { TaskStarter } from './starter.js';

type FanOutParts = RunParts & { starter: TaskStarter; slots: Slots; redact: Redactor };

/** Reads tasks no faster than slots free up and results are taken. What the tasks' source throws is thrown last. */
export async function* fanOut(
  { starter, runs, lifecycle, slots, store, redact }: FanOutParts,
  run: RunState,
  tasks: Tasks,
): AsyncGenerator<SubagentResult, void> {
  const { draining } = lifecycle;
  const { changes, paused } = run;
  const running = new Map<Child, Promise<void>>();
  const ready: SubagentResult[] = [];
  let isReading = true;
  let thrown: { error: unknown } | undefined;
  const ends = [draining, paused, run.signal];
  const isOpen = (): boolean => isReading && !ends.some((signal) => signal?.aborted) && run.record.status !== 'killed';

  async function add(task: Task, index: number): Promise<void> {
    try {
      const spec = starter.plan(task, run.capsCost);
      const match = run.record.naming && (await starter.match(run, spec));
      if (!isOpen()) return;
      const { child, result } = starter.launch(run, spec, match, index);
      const taken = result.then((settled) => {
        running.delete(child);
        ready.push(settled);
        changes.notify();
      });
      running.set(child, taken);
    } catch (error) {
      ready.push(redact(refusal(run, task, index, error)));
      changes.notify();
    }
  }

  async function feed(): Promise<void> {
    let index = 0;
    try {
      for await (const task of tasks) {
        if (!isOpen()) break;
        await add(task, index++);
        if (index % TASKS_PER_TICK === 0) await nextTick();
        while (isOpen() && (!slots.hasRoomForAnyBackend(run) || !run.begun.hasRoom || ready.length > slots.concurrency))
          await (slots.hasRoomForAnyBackend(run) ? changes : slots.changes).next();
        if (!isOpen()) break;
      }
    } catch (error) {
      thrown = { error };
    }
    isReading = false;
    changes.notify();
  }

  await runs.open(run);
  const listeners = ends.map((signal) => onAbort(signal, () => changes.notify()));
  run.work++;
  void feed();
  try {
    while (ready.length > 0 || running.size > 0 || isOpen()) {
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
    isReading = false;
    changes.notify();
    run.work--;
    for (const forget of listeners) forget();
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
