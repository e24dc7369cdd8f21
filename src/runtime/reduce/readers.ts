import type { Reduce } from '../../contract/child.js';
import { textBlocks, textOf } from '../../contract/message.js';
import type { SubagentResult } from '../../contract/result.js';
import { likelyTokens } from '../../models/density.js';
import { isOutOfContext } from '../../scheduler/causes.js';
import { digestOf } from '../../util/files/digest.js';
import type { Child } from '../child/child.js';
import type { Planner } from '../plan/planner.js';
import { preambleTokensOf } from '../plan/size.js';
import type { ChildReuse, Children } from '../tree/children.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Activation } from '../turn/activation.js';
import type { Request } from './rounds.js';

/** For a model whose context nothing states. If it is smaller, the first request shows that. */
const USUAL_WINDOW = 128_000;
const MAX_REPLY_TOKENS = 32_000;
/** Of our own words in a reader's prompt. */
const FRAME_TOKENS = 150;

export interface ReaderParts {
  children: Children;
  planner: Planner;
  lifecycle: Lifecycle;
}

/** How many tokens of answers a reader can be given, with room left for its reply and for the error in our count. */
export function roomOf({ plan, status }: Child, { budget }: Reduce): number {
  const affordable = plan.price?.input && budget.cost ? (budget.cost / plan.price.input) * 1e6 : Infinity;
  const window = Math.min(plan.contextWindow ?? USUAL_WINDOW, budget.tokens ?? Infinity, affordable / 2);
  const fixed = preambleTokensOf(status.descriptor.profile) + likelyTokens(textOf(status.task)) + FRAME_TOKENS;
  return 0.9 * window - Math.min(0.25 * window, MAX_REPLY_TOKENS) - fixed;
}

/** Has a child of the reduce answer each request. It throws once the turn is stopped. */
export async function askReaders(
  activation: Activation,
  requests: Request[],
  parts: ReaderParts,
  reuse: ChildReuse | undefined,
): Promise<SubagentResult[]> {
  const { child: task, signal } = activation;
  const readers: Child[] = [];
  for (const request of requests) readers.push(await readerFor(task, request, parts, reuse));
  for (const reader of readers) parts.lifecycle.activateSubtree(reader);
  for (const reader of readers) await reader.until(() => reader.result !== undefined, signal);
  signal.throwIfAborted();
  return readers.map(({ result }) => result as SubagentResult);
}

/** A reader is known by its prompt, so a resume or a retry pays only for those that have not answered. */
async function readerFor(
  task: Child,
  { label, prompt }: Request,
  { children, planner }: ReaderParts,
  reuse: ChildReuse | undefined,
): Promise<Child> {
  const { restarts, attempts, descriptor } = task.status;
  const digest = digestOf(prompt);
  // After a reduce that no request was small enough for, the user has most likely enlarged the context.
  const hasSameContext = attempts.every(({ stopReason }) => stopReason !== 'max-tokens');
  for (let attempt = 0; attempt < attempts.length; attempt++) {
    const earlier = children.find(task, [restarts, digest, attempt]);
    const result = earlier?.result;
    if (earlier && result && (result.stopReason === 'completed' || (hasSameContext && isOutOfContext(result))))
      return earlier;
  }
  const work = { role: 'reader', label, prompt: textBlocks(prompt), budget: descriptor.reduce?.budget } as const;
  const key = [restarts, digest, attempts.length];
  return children.make(task, { key, plan: () => planner.planPartOf(task, work), reuse });
}
