import { textBlocks } from '../../contract/message.js';
import type { StopCause, SubagentResult } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import { head, oneLine } from '../../util/text.js';
import { editorsBefore } from '../after/editors.js';
import { digestOfAnswers } from '../after/order.js';
import type { Child } from '../child/child.js';
import { answerOf, isOpen, lastResult } from '../child/status.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Trees } from '../tree/trees.js';
import type { Activation } from './activation.js';
import type { Worktrees } from './worktrees.js';

/** Of all the answers that a task is shown, and the least of each. */
const ANSWER_CHARS = 100_000;
const MIN_ANSWER_CHARS = 200;

export interface WaitParts {
  trees: Trees;
  lifecycle: Lifecycle;
  worktrees: Worktrees;
}

/** Waits for the tasks that this one comes after. It then gives it their answers and their edits, or else fails it. */
export async function waitForEarlier({ child, signal, fail }: Activation, parts: WaitParts): Promise<void> {
  const { trees, worktrees } = parts;
  const results: SubagentResult[] = [];
  for (const id of child.descriptor.after ?? []) {
    const result = await resultOnceEnded(id, signal, parts);
    if (!result || signal.aborted) return;
    if (result.stopReason !== 'completed') return fail(blockedBy(result, trees));
    results.push(result);
  }
  const buildsOn = editorsBefore(child.status, trees);
  const commit = buildsOn.length > 0 && (await worktrees.combine(child, buildsOn, trees));
  if (signal.aborted) return;
  if (commit) child.record({ type: 'based', commit });
  const content = textBlocks(textOfAnswers(results, Boolean(commit)));
  child.record({ type: 'earlier-tasks', content, digest: digestOfAnswers(results), buildsOn });
}

/** Gives nothing if `signal` aborts first. Nobody may be running the task, as when one of a suspended run is retried. */
export async function resultOnceEnded(
  id: string,
  signal: AbortSignal,
  { trees, lifecycle }: Pick<WaitParts, 'trees' | 'lifecycle'>,
): Promise<SubagentResult | undefined> {
  const finish = async (earlier: Child): Promise<SubagentResult | undefined> => {
    if (!earlier.runner) lifecycle.activateSubtree(earlier);
    await earlier.until(() => !isOpen(earlier.status), signal);
    return earlier.result;
  };
  return lastResult(trees.peek(id)) ?? trees.with(id, finish);
}

/** Names the task that failed, however many lie between. */
function blockedBy(result: SubagentResult, trees: Trees): StopCause {
  const { id, label, stopReason, diagnostic } =
    (result.blockedBy && lastResult(trees.peek(result.blockedBy))) || result;
  const cause = `It comes after "${oneLine(label, 60)}", which ended as ${stopReason}. ${oneLine(diagnostic ?? '', 300)}`;
  return { ...aborted(cause.trim()), blockedBy: result.blockedBy ?? id };
}

function textOfAnswers(results: SubagentResult[], hasTheirEdits: boolean): string {
  const shown = results.slice(0, ANSWER_CHARS / MIN_ANSWER_CHARS);
  const answers = shown.map(({ output, structured }) => answerOf({ output, structured: structured ?? undefined }));
  const fits = answers.reduce((sum, { length }) => sum + length, 0) <= ANSWER_CHARS;
  const share = fits ? ANSWER_CHARS : Math.floor(ANSWER_CHARS / shown.length);
  const sections = shown.map(({ label }, n) => {
    const answer = answers[n] ?? '';
    const text = answer.length > share ? `${head(answer, share)}\n[The rest of this answer is left out.]` : answer;
    const safe = text.replaceAll('</earlier-task', '<\\/earlier-task');
    return `<earlier-task label=${JSON.stringify(oneLine(label, 200))}>\n${safe}\n</earlier-task>`;
  });
  return [
    `\n\nYour task comes after these, which have completed${hasTheirEdits ? '. Their edits are in your folder' : ''}. They answered:`,
    ...sections,
    ...(shown.length < results.length ? [`[${results.length - shown.length} more answers are left out.]`] : []),
  ].join('\n');
}
