import { createHash } from 'node:crypto';
import type { Task } from '../../contract/request.js';
import type { Tasks } from '../../contract/runtime.js';

interface Drawn {
  rank: number;
  place: number;
  task: Task;
}

/** By its place alone, so that a new prompt is tried on the same rows, and a larger sample holds each smaller one. */
const rankOf = (place: number): number => createHash('sha256').update(String(place)).digest().readUIntBE(0, 6);

/**
 * A random `size` of the tasks, in their order, and the same ones each time. `check` is given each task that may be among
 * them before the next is read, so that a refusal can name its line.
 */
export async function* sampleOf(tasks: Tasks, size: number, check: (task: Task) => unknown): AsyncGenerator<Task> {
  let drawn: Drawn[] = [];
  let [place, highest] = [0, Number.POSITIVE_INFINITY];
  const lowest = (): Drawn[] => drawn.sort((a, b) => a.rank - b.rank).slice(0, size);
  for await (const task of tasks) {
    const rank = rankOf(place++);
    if (rank > highest) continue;
    check(task);
    if (drawn.push({ rank, place, task }) < 2 * size) continue;
    drawn = lowest();
    highest = (drawn.at(-1) as Drawn).rank;
  }
  for (const { task } of lowest().sort((a, b) => a.place - b.place)) yield task;
}
