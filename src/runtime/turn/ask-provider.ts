import { BackendRefusal, type SubagentProvider, type Turn, type TurnOutcome } from '../../contract/provider.js';
import { causeOf, STOP_REASONS, type StopCause } from '../../contract/result.js';
import { outOfAllowance } from '../../scheduler/causes.js';
import { unlessAborted } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import type { Logger } from '../../util/logger.js';
import { within } from '../../util/within.js';
import type { Acceptance } from './acceptance.js';
import type { Activation } from './activation.js';
import { fallBack, mayFallBack } from './fallback.js';
import type { ProviderTurn } from './provider-turn.js';

/** How long a stopped provider has to report its last text and usage. A result never waits longer than this. */
const GRACE_MS = 850;

export interface AnswerParts {
  openTurn(activation: Activation, acceptance: Acceptance, resumed: boolean): ProviderTurn;
  clock: Clock;
  log: Logger;
}

interface Asking {
  activation: Activation;
  acceptance: Acceptance;
  isResumed: boolean;
}

type Failure = Extract<TurnOutcome, StopCause>;

const isFailure = (outcome: TurnOutcome | undefined): outcome is Failure =>
  (outcome?.stopReason ?? 'completed') !== 'completed';

/** Has the provider answer the turn's latest input. If that is `not accepted`, the turn has a new input or has stopped. */
export async function askProvider(
  provider: SubagentProvider,
  asking: Asking,
  parts: AnswerParts,
): Promise<'answered' | 'not accepted' | 'fell back'> {
  const { activation, acceptance } = asking;
  const { child, signal, backend } = activation;
  const { turn, outcome } = (await startThroughOutages(provider, asking, parts)) ?? {};
  if (!turn) return 'not accepted';

  if (!isFailure(outcome)) {
    if (!signal.aborted) backend.served();
    turn.close(signal.aborted ? undefined : outcome?.output);
    const isAccepted = !signal.aborted && (await acceptance.acceptAnswer(outcome?.structured, provider));
    return isAccepted ? 'answered' : 'not accepted';
  }
  // A cluster worker has run the check, and whether the task is escalated is decided here.
  if (outcome.stopReason === 'check-failed' && child.status.check?.isLast) {
    backend.served();
    turn.close(undefined);
    return 'answered';
  }
  const fallsBack = !signal.aborted && outcome.unavailable && mayFallBack(child.status);
  if (!fallsBack) activation.fail(causeOf(outcome) as StopCause);
  turn.close(undefined);
  if (!fallsBack) return 'not accepted';
  fallBack(child, outcome, parts.log);
  return 'fell back';
}

/** Starts the provider, and again each time that its backend is paused and serves again. Gives nothing if the turn stops first. */
async function startThroughOutages(
  provider: SubagentProvider,
  { activation, acceptance, isResumed }: Asking,
  { openTurn, clock }: AnswerParts,
): Promise<{ turn: ProviderTurn; outcome: TurnOutcome | undefined } | undefined> {
  const { child, signal, backend } = activation;
  for (let outages = 0; ; outages++) {
    await child.stored;
    const resumed = isResumed || outages > 0;
    // A resumed turn may only have calls to finish, but an external agent would call its model before it could be stopped.
    const mayNeedNoModel = resumed && !child.plan.outside;
    const exhausted = mayNeedNoModel ? undefined : child.account.exhausted;
    if (exhausted) activation.fail(outOfAllowance(exhausted, child.id));
    const refusal = signal.aborted ? undefined : await backend.enter();
    if (signal.aborted) return undefined;

    const turn = openTurn(activation, acceptance, resumed);
    const isRefused = refusal && (outages > 0 || !mayNeedNoModel);
    const outcome = isRefused ? { ...refusal, unavailable: true } : await startProvider(provider, turn, clock);
    const isOutage =
      isFailure(outcome) && outcome.trouble && backend.failed(outcome.trouble, causeOf(outcome) as StopCause);
    if (!isOutage) return { turn, outcome };
    turn.closeForOutage();
  }
}

/** Never rejects. It gives nothing if the turn was aborted, whatever the provider returns. */
async function startProvider(provider: SubagentProvider, turn: Turn, clock: Clock): Promise<TurnOutcome | undefined> {
  const started = checkedStart(provider, turn);
  const outcome = await unlessAborted(started, turn.signal);
  if (!turn.signal.aborted) return outcome;
  await within(GRACE_MS, started, clock);
  return undefined;
}

async function checkedStart(provider: SubagentProvider, turn: Turn): Promise<TurnOutcome | undefined> {
  try {
    const outcome = await provider.start(turn);
    if (typeof (outcome ?? {}) !== 'object') throw new Error('its start must give { output }, or nothing');
    if (outcome?.stopReason === undefined || STOP_REASONS.includes(outcome.stopReason)) return outcome;
    throw new Error(`it gave the unknown stop reason ${JSON.stringify(outcome.stopReason)}`);
  } catch (error) {
    if (error instanceof BackendRefusal) return error.outcome;
    return { stopReason: 'error', diagnostic: `The provider "${provider.name}" failed: ${messageOf(error)}` };
  }
}
