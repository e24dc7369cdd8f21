import { hasEdits } from '../../contract/result.js';
import type { ChildStatus } from '../child/status.js';

/** The nearest earlier tasks that have edits. Those edits hold all that came before them. */
export function editorsBefore(task: ChildStatus, trees: { peek(id: string): ChildStatus }): string[] {
  const before = ({ buildsOn, descriptor }: ChildStatus): string[] =>
    buildsOn ?? ((descriptor.isolation && descriptor.after) || []);
  const editors: string[] = [];
  const reached = new Set(before(task));
  for (const id of reached) {
    const status = trees.peek(id);
    if (hasEdits(status.results.at(-1)?.artifacts ?? [])) editors.push(id);
    else for (const earlier of before(status)) reached.add(earlier);
  }
  return editors;
}
