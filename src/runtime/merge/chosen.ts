import { invalid } from '../../contract/errors.js';
import type { ParsedMergeOptions } from '../../contract/merge.js';
import { unknownName } from '../../contract/parse.js';

/** Applies `only` and `except`. A name that is no task's may be several, with commas between them. */
export function chosen<Task extends { id: string; label: string }>(
  tasks: Task[],
  { only, except = [] }: Pick<ParsedMergeOptions, 'only' | 'except'>,
): Task[] {
  const known = new Set(tasks.flatMap(({ id, label }) => [id, label]));
  const matcherOf = (given: string[]): ((task: Task) => boolean) => {
    const names = new Set(
      given.flatMap((name) => (known.has(name) ? name : name.split(',').map((each) => each.trim()))),
    );
    const labels = tasks.map(({ label }) => label);
    for (const name of names) if (!known.has(name)) throw invalid(unknownName('task', name, labels));
    return ({ id, label }) => names.has(id) || names.has(label);
  };
  const [isWanted, isLeftOut] = [only && matcherOf(only), matcherOf(except)];
  const left = tasks.filter((task) => (isWanted?.(task) ?? true) && !isLeftOut(task));
  if (left.length === 0 && tasks.length > 0) throw invalid('That leaves no task to merge.');
  return left;
}
