import type { SubagentProvider, Turn, TurnOutcome } from '../../contract/provider.js';
import { BackendRefusal } from '../../contract/provider.js';
import { STOP_REASONS, type StopCause } from '../../contract/result.js';
import { unlessAborted } from '../../util/abort.js';
import type { Clock } from '../../util/clock.js';
import { messageOf } from '../../util/errors.js';
import { within } from '../../util/within.js';

/** How long a stopped provider has to report its last text and usage. A result never waits longer than this. */
const GRACE_MS = 850;

export const isFailure = (outcome: TurnOutcome | undefined): outcome is Extract<TurnOutcome, StopCause> =>
  (outcome?.stopReason ?? 'completed') !== 'completed';

/** Never rejects. It gives nothing if the turn was aborted, whatever the provider returns. */
export async function startProvider(
  provider: SubagentProvider,
  turn: Turn,
  clock: Clock,
): Promise<TurnOutcome | undefined> {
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
