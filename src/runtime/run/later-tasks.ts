import { type EarlierTask, inOrder, placedAfter } from '../after/order.js';
import type { ChildSpec } from '../plan/planner.js';

/** The tasks of a list that come after others. They may name later lines, so they are kept until the list has been read. */
export class LaterTasks {
  private readonly tasks: { label: string; after: string[]; spec: ChildSpec; index: number }[] = [];

  get isEmpty(): boolean {
    return this.tasks.length === 0;
  }

  /** Says whether it has kept the task. */
  keep(spec: ChildSpec, index: number): boolean {
    if (spec.after) this.tasks.push({ label: spec.descriptor.label, after: spec.after, spec, index });
    return spec.after !== undefined;
  }

  /** Gives each task to `add`, after those that it names. `others` are the rest of the list, and are only read if named. */
  async addAll<Other extends { label: string }>(
    others: Other[],
    read: (other: Other) => EarlierTask,
    add: (spec: ChildSpec, index: number) => Promise<EarlierTask>,
  ): Promise<void> {
    const sorted = inOrder(this.tasks, others);
    const named = new Set(sorted.flatMap(({ after }) => after));
    const known = new Map(others.filter(({ label }) => named.has(label)).map((other) => [other.label, read(other)]));
    for (const { label, after, spec, index } of sorted) {
      const earlier = after.map((each) => known.get(each) as EarlierTask);
      const descriptor = { ...spec.descriptor, ...placedAfter(spec.descriptor, earlier) };
      known.set(label, await add({ ...spec, descriptor, earlier }, index));
    }
  }
}
