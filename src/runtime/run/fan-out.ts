import { setImmediate as nextTick } from 'node:timers/promises';
import { onAbort } from '../../contract/abort.js';
import { deferred } from '../../contract/deferred.js';
import { messageOf } from '../../contract/errors.js';
import type { Task } from '../../contract/request.js';
import type { SubagentResult } from '../../contract/result.js';
import type { Tasks } from '../../contract/runtime.js';
import { aborted } from '../../scheduler/causes.js';
import type { Child } from '../child/child.js';
import { emptyResult } from '../child/results.js';
import type { Supervisor } from '../supervisor.js';
import { stop } from '../tree/lifecycle.js';
import { STRIDE } from './backlog.js';
import type { RunState } from './runs.js';
import { capsCost, launch, planTask } from './starter.js';

/** Reads tasks no faster than slots free up and results are taken. What the tasks' source throws is thrown last. */
export async function* fanOut(
  supervisor: Supervisor,
  run: RunState,
  tasks: Tasks,
): AsyncGenerator<SubagentResult, void> {
  const { slots, draining, config, runs } = supervisor;
  const running = new Map<Child, Promise<void>>();
  const ready: SubagentResult[] = [];
  let source: 'open' | 'done' | { error: unknown } = 'open';
  let change = deferred();
  const changed = (): void => {
    change.resolve();
    change = deferred();
  };
  const isOpen = (): boolean =>
    source === 'open' && !draining.aborted && !run.signal?.aborted && run.record.status !== 'killed';

  function add(task: Task, index: number): void {
    try {
      const { child, result } = launch(supervisor, run, planTask(supervisor, task, capsCost(run)), index);
      const taken = result.then((settled) => {
        running.delete(child);
        ready.push(settled);
        changed();
      });
      running.set(child, taken);
    } catch (error) {
      ready.push(supervisor.redact(refusal(run, task, index, error)));
      changed();
    }
  }

  async function feed(): Promise<void> {
    let index = 0;
    for await (const task of tasks) {
      if (!isOpen()) break;
      add(task, index++);
      if (index % STRIDE === 0) await nextTick();
      while (isOpen() && (!slots.hasRoom || ready.length > config.concurrency))
        await (slots.hasRoom ? change.promise : slots.moved());
      if (!isOpen()) break;
    }
  }

  await runs.open(run);
  const listeners = [draining, run.signal].map((signal) => onAbort(signal, changed));
  run.watchers.add(changed);
  void feed()
    .then(
      () => 'done' as const,
      (error) => ({ error }),
    )
    .then((end) => {
      source = end;
      changed();
    });
  try {
    while (ready.length > 0 || running.size > 0 || isOpen()) {
      const result = ready.shift();
      if (!result) await change.promise;
      else {
        changed();
        yield result;
      }
    }
    if (typeof source === 'object') throw (source as { error: unknown }).error;
    if (supervisor.store.failure) throw supervisor.store.failure;
  } finally {
    source = 'done';
    changed();
    run.watchers.delete(changed);
    for (const forget of listeners) forget();
    if (!draining.aborted)
      for (const child of running.keys()) stop(child, 'kill', aborted('Its caller stopped reading results.'));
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
