import type { SubagentProvider } from '../../contract/provider.js';
import type { StopCause } from '../../contract/result.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { worstCase } from '../../scheduler/shares.js';
import { onAbort } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import type { BestOf } from '../best-of/best-of.js';
import { checkFailed } from '../checks/checking.js';
import { reserveForSummary } from '../child/budget.js';
import type { Child } from '../child/child.js';
import { nextTier } from '../plan/escalation.js';
import { Acceptance } from './acceptance.js';
import { Activation, type ActivationParts } from './activation.js';
import { type EndingParts, endTurn } from './ending.js';
import { fallBack, mayFallBack } from './fallback.js';
import type { ProviderTurn } from './provider-turn.js';
import { isFailure, startProvider } from './start-provider.js';
import { waitForChildren } from './wait-for-children.js';

export interface TurnParts extends ActivationParts, EndingParts {
  providerOf(child: Child): SubagentProvider;
  bestOf(activation: Activation): BestOf;
  openTurn(activation: Activation, acceptance: Acceptance, resumed: boolean): ProviderTurn;
  /** Resolves once the child spends from all the caps above it. It gives nothing if the child already does. */
  joinCaps?(child: Child): Promise<void> | undefined;
}

/** Takes one open turn to its result, or to a suspension. This is the one path for every provider. It never rejects. */
export async function runTurn(child: Child, signal: AbortSignal, parts: TurnParts): Promise<void> {
  const activation = new Activation(child, signal, parts);
  const acceptance = new Acceptance(activation);
  const kill = (): void => parts.lifecycle.kill(child, 'Its caller aborted it.');
  const listeners = [child.unstored.signal, child.run.signal].map((each) => onAbort(each, kill));
  await work(activation, acceptance, parts).catch((error) =>
    activation.fail({ stopReason: 'error', diagnostic: messageOf(error) }),
  );
  for (const forget of listeners) forget();
  await endTurn(activation, acceptance.parsed, parts);
}

async function work(activation: Activation, acceptance: Acceptance, parts: TurnParts): Promise<void> {
  const { child, signal } = activation;
  let resumed = child.status.started;
  if (child.status.state === 'suspended') child.record({ type: 'state', state: 'queued' });
  const joining = parts.joinCaps?.(child);
  if (joining) await joining;
  reserveForSummary(child);
  await begin(activation, parts);
  for (; !signal.aborted; resumed = false) {
    const { check, bestOf } = child.descriptor;
    const hasCandidates = bestOf && !parts.providerOf(child).remote;
    if (!child.status.answered && !child.status.check?.isLast) {
      if (!(await (hasCandidates ? choose : answer)(activation, acceptance, parts, resumed))) continue;
    }
    if (hasCandidates) await parts.bestOf(activation).dropBranches();
    else if (await waitForChildren(activation)) continue;
    if (signal.aborted || !check || child.status.check?.passed) return;
    if (child.status.check?.isLast) await escalate(activation, parts);
    else await parts.checking.judge(activation, check, parts.providerOf(child));
  }
}

/** Gets an attempt all that it needs, on the provider that it is on now. */
async function begin(activation: Activation, parts: TurnParts): Promise<void> {
  const { child, signal } = activation;
  const { isolation, check, bestOf } = child.descriptor;
  await leaveQueue(activation, parts);
  if (!signal.aborted && isolation) child.cwd = await parts.worktrees.enter(child, signal);
  if (!signal.aborted && check && !bestOf && !parts.providerOf(child).remote)
    await parts.checking.prepare(activation, check);
}

/** After its last round, a task starts afresh on the next provider that it may be escalated to, or has failed. */
async function escalate(activation: Activation, parts: TurnParts): Promise<void> {
  const { child, signal } = activation;
  const cause = checkFailed(child.status);
  const to = nextTier(child.status);
  if (to < 0 || child.account.exhausted) return activation.fail(cause);
  await parts.checking.putBack(child);
  if (child.descriptor.isolation) await parts.worktrees.dropEdits(child);
  if (signal.aborted) return;
  fallBack(child, cause, parts.log, to);
  await begin(activation, parts);
}

/** As `answer`, for a task whose candidates answer for it. */
async function choose(activation: Activation, acceptance: Acceptance, parts: TurnParts): Promise<boolean> {
  const { child } = activation;
  const { best, cause } = (await parts.bestOf(activation).choose()) ?? {};
  if (!best) return false;
  if (best.structured !== null) await acceptance.offer(best.structured);
  if (best.check) child.record({ type: 'checked', ...best.check, isLast: true });
  if (cause && cause.stopReason !== 'check-failed') activation.fail(cause);
  else child.record({ type: 'answered' });
  return child.stored;
}

async function leaveQueue(activation: Activation, { providerOf }: TurnParts): Promise<void> {
  if (activation.signal.aborted) return;
  const provider = providerOf(activation.child);
  await activation.takeSlot(provider);
  const { status, plan } = activation.child;
  const earlierTasks = activation.waitForEarlierTasks(worstCase(status.contextTokens, 0, plan.price));
  if (earlierTasks) {
    activation.releaseSlot();
    await (activation.hasStarted ? activation.waitForCap(earlierTasks, 'keeps its slot') : earlierTasks);
    await activation.takeSlot(provider);
  }
  await activation.joinBackend(provider);
  // Such a provider has a queue of its own, and says when the turn leaves that.
  if (!provider.remote) activation.enter('running');
}

const causeOf = ({ stopReason, diagnostic, outage }: StopCause): StopCause => ({
  stopReason,
  diagnostic,
  ...(outage && { outage }),
});

/** Starts the provider, again after each outage, and says whether that left the turn with an accepted answer. */
async function answer(
  activation: Activation,
  acceptance: Acceptance,
  parts: TurnParts,
  resumed: boolean,
  isAfterOutage = false,
): Promise<boolean> {
  const { child, signal } = activation;
  await child.stored;
  // A resumed turn may only have calls to finish, but an external agent would call its model before it could be stopped.
  const mayNeedNoModel = resumed && !child.plan.outside;
  const exhausted = mayNeedNoModel ? undefined : child.account.exhausted;
  if (exhausted) activation.fail(outOfAllowance(exhausted, child.id));
  if (signal.aborted) return false;

  const provider = parts.providerOf(child);
  const { backend } = activation;
  const refusal = await backend.enter();
  if (signal.aborted) return false;
  const turn = parts.openTurn(activation, acceptance, resumed);
  const isRefused = refusal && (isAfterOutage || !mayNeedNoModel);
  const outcome = isRefused ? { ...refusal, unavailable: true } : await startProvider(provider, turn, parts.clock);
  const failure = isFailure(outcome) ? outcome : undefined;
  const cause = failure && causeOf(failure);
  if (cause && failure.trouble && backend.failed(failure.trouble, cause)) {
    turn.closeForOutage();
    return answer(activation, acceptance, parts, true, true);
  }
  // A worker has run the check, and whether the task is escalated is decided here.
  if (cause?.stopReason === 'check-failed' && child.status.check?.isLast) {
    backend.served();
    turn.close(undefined);
    return true;
  }
  const fallsBack = !signal.aborted && failure?.unavailable && mayFallBack(child.status);
  if (cause && !fallsBack) activation.fail(cause);
  const completed = signal.aborted || isFailure(outcome) ? undefined : outcome;
  if (!signal.aborted && !failure) backend.served();
  turn.close(completed?.output);

  if (!fallsBack) return !signal.aborted && acceptance.judgeAnswer(completed?.structured, provider);
  fallBack(child, failure, parts.log);
  await begin(activation, parts);
  return false;
}
