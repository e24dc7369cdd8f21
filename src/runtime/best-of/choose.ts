import { textBlocks } from '../../contract/message.js';
import { causeOf, hasEdits, type StopCause, type SubagentResult } from '../../contract/result.js';
import { aborted } from '../../scheduler/causes.js';
import { canonical } from '../../util/answers.js';
import type { Child } from '../child/child.js';
import { answerOf } from '../child/status.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Acceptance } from '../turn/acceptance.js';
import type { Activation } from '../turn/activation.js';
import { type CandidateParts, candidatesOf, patchOf } from './candidates.js';
import { judgeOf, pickedBy } from './judge.js';

type BestOfParts = CandidateParts & { lifecycle: Lifecycle };

interface Choice {
  best: Child;
  /** Why the choice cannot be trusted. */
  doubt?: StopCause;
}

const resultOf = (ended: Child): SubagentResult => ended.result as SubagentResult;
const hasPassed = ({ result }: Child): boolean => result?.stopReason === 'completed';
const hasEdited = ({ result }: Child): boolean => hasEdits(result?.artifacts ?? []);

/**
 * The turn of a task with `bestOf`. It calls no model itself: its candidates are its children, so one cap covers them and
 * a resume finds them again. It takes on the answer and the edits of the best.
 */
export async function chooseBest(activation: Activation, acceptance: Acceptance, parts: BestOfParts): Promise<void> {
  const { child: task, signal } = activation;
  if (!task.status.answered) {
    const choice = await choose(activation, parts);
    if (!choice || signal.aborted) return;
    const { output, structured, artifacts, check } = resultOf(choice.best);
    if (task.descriptor.isolation)
      await parts.workspace.worktrees.replaceEdits(task.id, await patchOf(task, choice.best, parts));
    for (const artifact of artifacts) if (!hasEdits([artifact])) task.record({ type: 'artifact', artifact });
    if (output) task.record({ type: 'reply', content: textBlocks(output) });
    if (structured !== null) await acceptance.offer(structured);
    if (check) task.record({ type: 'checked', ...check, isLast: true });
    const cause = choice.doubt ?? causeOf(resultOf(choice.best));
    if (cause && cause.stopReason !== 'check-failed') return activation.fail(cause);
    task.record({ type: 'answered' });
  }
  if (!(await task.stored)) return;
  for (const { id, result } of task.children)
    if (result?.artifacts.some(({ type }) => type === 'branch'))
      await parts.workspace.worktrees.dropBranch(id, task.cwd);
}

/** Gives nothing if the turn is stopped first. */
async function choose(activation: Activation, parts: BestOfParts): Promise<Choice | undefined> {
  const { child: task, signal } = activation;
  const { check, bestOf, isolation } = task.descriptor;
  const { lifecycle } = parts;
  /** The task needs no slot again, and its children may need its right to a process. */
  const run = async (children: Child[], isEnough = (): boolean => false): Promise<void> => {
    for (const each of children) lifecycle.activateSubtree(each);
    activation.releaseSlot();
    const isOver = (): boolean => isEnough() || children.every(({ result }) => result);
    await activation.waitForChildren(task.until(isOver, signal));
  };

  const candidates = await candidatesOf(task, parts);
  const firstToPassWins = check && !bestOf?.judge;
  if (firstToPassWins) {
    await run(candidates, () => candidates.some((each) => hasPassed(each) && (!isolation || hasEdited(each))));
    for (const each of signal.aborted ? [] : candidates)
      if (!each.result) lifecycle.stop(each, 'kill', aborted('Another candidate passed first.'));
  }
  await run(candidates);
  if (signal.aborted) return undefined;

  const passed = candidates.filter(hasPassed);
  // Doing nothing is the easiest way to pass a check that passed before.
  const good = passed.some(hasEdited) ? passed.filter(hasEdited) : passed;
  const [first] = good;
  if (!first)
    return { best: candidates.find(({ result }) => result?.stopReason === 'check-failed') ?? (candidates[0] as Child) };
  if (firstToPassWins) return { best: good.reduce((a, b) => (endOf(b) < endOf(a) ? b : a)) };
  const doubt = lossOfMost(candidates);
  if (!bestOf?.judge) return { best: mostCommon(good), doubt };
  if (doubt || good.length === 1) return { best: first, doubt };

  const judge = await judgeOf(task, good, parts);
  await run([judge]);
  if (signal.aborted) return undefined;
  const failure = causeOf(resultOf(judge));
  const best = failure ? undefined : pickedBy(judge, good);
  if (best) return { best };
  const cause = failure ?? { stopReason: 'error', diagnostic: 'It named none.' };
  const diagnostic = `The judge picked no candidate, so this is the first one. ${cause.diagnostic}`;
  return { best: first, doubt: { ...cause, diagnostic } };
}

const endOf = ({ status }: Child): number => status.endedAt ?? 0;

/** A candidate that failed its check has had its say. One that a cap or a backend stopped has not. */
function lossOfMost(candidates: Child[]): StopCause | undefined {
  const losses = candidates
    .flatMap((each) => causeOf(resultOf(each)) ?? [])
    .filter(({ stopReason }) => stopReason !== 'check-failed');
  const [first] = losses;
  if (!first || losses.length <= candidates.length / 2) return undefined;
  const lost = `${losses.length} of its ${candidates.length} candidates gave no answer`;
  return { ...first, diagnostic: `${lost}, so this is only the best of the rest. The first: ${first.diagnostic}` };
}

/** A tie goes to the earlier candidate. */
function mostCommon(candidates: Child[]): Child {
  const votes = candidates.map(({ status }) => canonical(answerOf(status)));
  const counts = votes.map((vote) => votes.filter((each) => each === vote).length);
  return candidates[counts.indexOf(Math.max(...counts))] as Child;
}
