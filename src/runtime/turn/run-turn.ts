import { onAbort } from '../../contract/abort.js';
import { messageOf } from '../../contract/errors.js';
import type { SubagentProvider } from '../../contract/provider.js';
import type { StopCause } from '../../contract/result.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { worstCase } from '../../scheduler/shares.js';
import { reserveForSummary } from '../child/budget.js';
import type { Child } from '../child/child.js';
import { Acceptance } from './acceptance.js';
import { Activation, type ActivationParts } from './activation.js';
import { type EndingParts, endTurn } from './ending.js';
import { fallBack, mayFallBack } from './fallback.js';
import type { ProviderTurn } from './provider-turn.js';
import { isFailure, startProvider } from './start-provider.js';
import { waitForChildren } from './wait-for-children.js';

export interface TurnParts extends ActivationParts, EndingParts {
  providerOf(child: Child): SubagentProvider;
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
  await leaveQueue(activation, parts);
  if (!signal.aborted && child.descriptor.isolation) child.cwd = await parts.worktrees.enter(child);
  for (; !signal.aborted; resumed = false) {
    if (!child.status.answered && !(await answer(activation, acceptance, resumed, parts))) continue;
    if (!(await waitForChildren(activation))) return;
  }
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
  resumed: boolean,
  parts: TurnParts,
): Promise<boolean> {
  const { child, signal } = activation;
  await child.stored;
  // A resumed turn may only have calls to finish, but an external agent would call its model before it could be stopped.
  const exhausted = resumed && !child.plan.outside ? undefined : child.account.exhausted;
  if (exhausted) activation.fail(outOfAllowance(exhausted, child.id));
  if (signal.aborted) return false;

  const provider = parts.providerOf(child);
  const { backend } = activation;
  const refusal = await backend.enter();
  if (signal.aborted) return false;
  const turn = parts.openTurn(activation, acceptance, resumed);
  const outcome = refusal ? { ...refusal, unavailable: true } : await startProvider(provider, turn, parts.clock);
  const failure = isFailure(outcome) ? outcome : undefined;
  const cause = failure && causeOf(failure);
  if (cause && failure.trouble && backend.failed(failure.trouble, cause)) {
    turn.closeForOutage();
    return answer(activation, acceptance, true, parts);
  }
  const fallsBack = !signal.aborted && failure?.unavailable && mayFallBack(child.status);
  if (cause && !fallsBack) activation.fail(cause);
  const completed = signal.aborted || isFailure(outcome) ? undefined : outcome;
  if (!signal.aborted && !failure) backend.served();
  turn.close(completed?.output);

  if (!fallsBack) return !signal.aborted && acceptance.judgeAnswer(completed?.structured, provider);
  fallBack(child, failure, parts.log);
  await leaveQueue(activation, parts);
  return false;
}
