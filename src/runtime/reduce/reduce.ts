import type { Reduce } from '../../contract/child.js';
import { textBlocks, textOf } from '../../contract/message.js';
import type { FileRules } from '../../contract/policy.js';
import { causeOf, type StopCause, type SubagentResult } from '../../contract/result.js';
import { oneLine } from '../../util/text.js';
import type { Child, LogWriter } from '../child/child.js';
import { emptyResult } from '../child/results.js';
import { save } from '../delegation/save-results.js';
import type { ChildReuse } from '../tree/children.js';
import type { Activation } from '../turn/activation.js';
import { resultOnceEnded, type WaitParts } from '../turn/earlier-tasks.js';
import { askReaders, type ReaderParts, roomOf } from './readers.js';
import { type Answer, type Outcome, readInRounds } from './rounds.js';

const NAMED_FAILURES = 20;

type Ended = Answer & Pick<SubagentResult, 'diagnostic'>;

/** A run's top-level tasks, as they are stored. */
export interface StoredTasks {
  unendedTasks(run: string): string[];
  resultsInOrder(run: string): Iterable<SubagentResult>;
}

export interface ReduceParts extends ReaderParts, Pick<WaitParts, 'trees'> {
  store: LogWriter;
  rules: FileRules;
  /** Only a run's owner has them. */
  storedTasks?(): StoredTasks;
  reuse: ChildReuse | undefined;
}

/**
 * The turn of a reduce. It calls no model and takes no slot: its readers are its children, so caps and stops treat them
 * like any others. Each start of the turn begins at the top, and finds them again.
 */
export async function reduceAnswers(activation: Activation, parts: ReduceParts): Promise<void> {
  const { child: task, signal } = activation;
  const { run } = task;
  for (;;) {
    const { reopenings } = run;
    const outcome = await readAll(activation, parts);
    // A resume may have left readers of answers that have changed since.
    for (const reader of signal.aborted ? [] : task.children) parts.lifecycle.kill(reader, 'It is no longer needed.');
    await task.until(() => task.openBelow === 0, signal);
    if (signal.aborted) return;
    // One of the tasks was retried meanwhile, and may have another answer.
    if (!task.parent && run.reopenings !== reopenings) continue;
    if ('cause' in outcome) return activation.fail(outcome.cause);
    task.record({ type: 'reply', content: textBlocks(outcome.output) });
    return task.record({ type: 'answered' });
  }
}

async function readAll(activation: Activation, parts: ReduceParts): Promise<Outcome> {
  const { child: task, signal } = activation;
  const reduce = task.descriptor.reduce as Reduce;
  const results = reduce.of && (await resultsOf(task, reduce.of, signal, parts));
  const answers = results ?? (await answersOfRun(task, signal, parts));
  const failed = answers.filter(({ stopReason }) => stopReason !== 'completed');
  const report = (groups: number): void =>
    task.record({
      type: 'checkpoint',
      data: { answers: answers.length - failed.length, failed: failed.length, groups },
    });
  activation.enter('running');
  report(0);

  const tasks = reduce.of?.flatMap((id) => (typeof id === 'string' && parts.trees.get(id)?.descriptor) || []) ?? [];
  const saved = reduce.saveTo && results && (await save(task, reduce.saveTo, { results, tasks }, parts.rules));
  if (failed.length === answers.length) return { groups: 0, cause: nothingToRead(failed[0] as Ended) };
  if (reduce.onlySaves) return { groups: 0, output: accountOf(answers, saved) };

  const reading = readInRounds({
    task: textOf(task.status.task),
    answers,
    room: roomOf(task, reduce),
    ask: (requests) => askReaders(activation, requests, parts, parts.reuse),
  });
  const outcome = await activation.waitForChildren(reading);
  report(outcome.groups);
  // A parent sees no other result, whereas the user and a program see each task's own.
  const hasNews = task.parent && (saved || failed.length > 0);
  return hasNews && 'output' in outcome
    ? { ...outcome, output: `[${accountOf(answers, saved)}]\n\n${outcome.output}` }
    : outcome;
}

async function resultsOf(
  { id, run }: Child,
  tasks: NonNullable<Reduce['of']>,
  signal: AbortSignal,
  parts: ReduceParts,
): Promise<SubagentResult[]> {
  const results: SubagentResult[] = [];
  for (const task of tasks) {
    if (typeof task === 'string') results.push((await resultOnceEnded(task, signal, parts)) as SubagentResult);
    else {
      const { label, input, diagnostic } = task;
      const refused = emptyResult(
        { id, run: run.id, index: null, label, provider: '' },
        { stopReason: 'error', diagnostic },
      );
      results.push({ ...refused, input });
    }
    signal.throwIfAborted();
  }
  return results;
}

/** It keeps only what the readers are shown, since a run may have very many tasks. */
async function answersOfRun({ id, run }: Child, signal: AbortSignal, parts: ReduceParts): Promise<Ended[]> {
  const stored = parts.storedTasks?.();
  if (!stored) throw new Error("Only a run's owner can reduce its tasks.");
  for (let isSettled = false; !isSettled; ) {
    await parts.store.flushed();
    isSettled = true;
    for (const other of stored.unendedTasks(run.id)) {
      signal.throwIfAborted();
      if (other === id) continue;
      isSettled = false;
      await resultOnceEnded(other, signal, parts);
    }
  }
  return Array.from(stored.resultsInOrder(run.id), ({ label, stopReason, output, structured, diagnostic }) => ({
    label,
    stopReason,
    output,
    structured,
    diagnostic,
  }));
}

function accountOf(answers: Ended[], saved: string | undefined): string {
  const failed = answers.filter(({ stopReason }) => stopReason !== 'completed');
  const named = failed
    .slice(0, NAMED_FAILURES)
    .map(
      ({ label, stopReason, diagnostic }) =>
        `- ${oneLine(label, 60)}: ${stopReason}. ${oneLine(diagnostic ?? '', 200)}`,
    );
  const counts = `${answers.length - failed.length} completed, ${failed.length} failed.`;
  return [saved ? `${saved} ${counts}` : counts, ...named].join('\n');
}

/** It ends as the first task did, so that one retry covers both. */
const nothingToRead = (first: Ended): StopCause => ({
  ...(causeOf(first) as StopCause),
  diagnostic: `No task completed, so there is no answer to read. The first: ${first.diagnostic}`,
});
