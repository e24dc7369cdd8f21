import { textBlocks, textOf } from '../../contract/message.js';
import { head } from '../../util/text.js';
import type { Child } from '../child/child.js';
import { answerOf } from '../child/status.js';
import { type CandidateParts, keyOf, patchOf } from './candidates.js';

/** The candidates share this much of the judge's prompt. */
const JUDGED_CHARS = 120_000;

/** The child that picks among these candidates, as the task's `judge` says. */
export async function judgeOf(task: Child, candidates: Child[], parts: CandidateParts): Promise<Child> {
  const { label, bestOf } = task.descriptor;
  const share = Math.floor(JUDGED_CHARS / candidates.length / 2);
  const part = (tag: string, text: string): string => {
    const shown = text.length > share ? `${head(text, share)}\n[Cut.]` : text;
    return text && `<${tag}>\n${shown.replace(/<(\/?(?:candidate|answer|edits)\b)/gi, '‹$1')}\n</${tag}>\n`;
  };
  const shown = await Promise.all(
    candidates.map(async (each, n) => {
      const work = part('answer', answerOf(each.status)) + part('edits', await patchOf(task, each, parts));
      return `<candidate number="${n + 1}">\n${work}</candidate>`;
    }),
  );
  const prompt = [
    bestOf?.judge,
    `Each candidate below was given this task:\n<task>\n${textOf(task.status.task, '\n\n')}\n</task>`,
    ...shown,
    `Pick the best. Give its number, from 1 to ${candidates.length}, as the "winner", or else end your answer with it.`,
  ].join('\n\n');
  const winner = { type: 'integer', minimum: 1, maximum: candidates.length };
  const outputSchema = { type: 'object', properties: { winner }, required: ['winner'], additionalProperties: false };
  const work = { role: 'judge', label: `${label} judge`, prompt: textBlocks(prompt) } as const;
  return parts.children.make(task, {
    key: keyOf(task, 'judge'),
    plan: () => parts.planner.planPartOf(task, { ...work, narrowing: { outputSchema, reviews: true } }),
  });
}

export const pickedBy = (judge: Child, candidates: Child[]): Child | undefined =>
  candidates[Number(answerOf(judge.status).match(/\d+/g)?.at(-1)) - 1];
