import type { Descriptor } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import { unknownName } from '../../contract/parse.js';
import type { SubagentResult } from '../../contract/result.js';
import { digestOf } from '../../util/files/digest.js';
import { realOrSame, repositoryOf } from '../../util/files/paths.js';
import { oneLine } from '../../util/text.js';

/** A task as it was written, with the labels of those that it comes after. */
export interface Labelled {
  label: string;
  after?: string[];
}

/** What a task needs to know of one that it comes after. */
export interface EarlierTask extends Pick<Descriptor, 'id' | 'label' | 'cwd' | 'isolation' | 'base' | 'identity'> {
  /** Its result, if that is an earlier run's. */
  reused?: SubagentResult;
}

const MAX_NAMED_IN_CYCLE = 10;

const quoted = ({ label }: Labelled): string => JSON.stringify(oneLine(label, 60));

/**
 * Sorts tasks so that each follows those that it names, and otherwise keeps their order. They may also name `others`,
 * which wait for nothing. It throws for a cycle, and for a label that no task has, or that several have.
 */
export function inOrder<Task extends Labelled>(tasks: Task[], others: Labelled[] = []): Task[] {
  const earlierThan = earlierTasks(tasks, others);
  const sorted = new Set<Task>();
  for (const first of tasks) {
    // With no recursion, since a chain may be longer than the stack allows.
    const path = [{ task: first, rest: earlierThan(first).values() }];
    const onPath = new Set([first]);
    for (let last = path.at(-1); last; last = path.at(-1)) {
      const { value: task } = last.rest.next();
      if (!task) {
        sorted.add(last.task);
        onPath.delete(last.task);
        path.pop();
      } else if (onPath.has(task)) throw cycleFrom(task, [...onPath]);
      else if (!sorted.has(task)) {
        path.push({ task, rest: earlierThan(task).values() });
        onPath.add(task);
      }
    }
  }
  return [...sorted];
}

/** Gives, for a task, those of `tasks` that it names. */
function earlierTasks<Task extends Labelled>(tasks: Task[], others: Labelled[]): (task: Task) => Task[] {
  const counts = new Map<string, number>();
  for (const { label } of [...others, ...tasks]) counts.set(label, (counts.get(label) ?? 0) + 1);
  const byLabel = new Map(tasks.map((task) => [task.label, task]));
  return (task) =>
    (task.after ?? []).flatMap((label) => {
      const count = counts.get(label);
      if (count === 1) return byLabel.get(label) ?? [];
      const cause = count
        ? `${count} tasks are labelled ${quoted({ label })}. Give each a label of its own.`
        : unknownName('label', label, [...counts.keys()]);
      throw invalid(`after, in the task ${quoted(task)}: ${cause}`);
    });
}

function cycleFrom(first: Labelled, path: Labelled[]): Error {
  const cycle = path.slice(path.indexOf(first));
  const named = [
    ...cycle.slice(0, MAX_NAMED_IN_CYCLE).map(quoted),
    ...(cycle.length > MAX_NAMED_IN_CYCLE ? ['…'] : []),
  ];
  return invalid(`These tasks form a cycle, so none could start: ${[...named, quoted(first)].join(' after ')}.`);
}

/** Only a worktree can hold another worktree's edits, so a task gets one if an earlier task has one, from the same base. */
export function placedAfter(
  { cwd, isolation, base }: Pick<Descriptor, 'cwd' | 'isolation' | 'base'>,
  earlier: EarlierTask[],
): Pick<Descriptor, 'after' | 'isolation' | 'base'> {
  const inWorktrees = earlier.filter((each) => each.isolation && isSameRepository(each.cwd, cwd));
  return {
    after: [...new Set(earlier.map(({ id }) => id))],
    isolation: isolation ?? inWorktrees[0]?.isolation,
    base: base ?? inWorktrees.find((each) => each.base)?.base,
  };
}

export const isSameRepository = (a: string, b: string): boolean =>
  a === b || repositoryOf(realOrSame(a)) === repositoryOf(realOrSame(b));

/** The same for the same answers and edits, in whichever run they are given. */
export const digestOfAnswers = (results: SubagentResult[]): string =>
  digestOf(results.map(({ label, output, structured, artifacts }) => [label, output, structured, artifacts]));
