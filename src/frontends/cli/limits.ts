import type { RunStatus } from '../../contract/run-status.js';
import { tokensOf } from '../../contract/usage.js';
import { capsText } from './output/status.js';
import { note } from './output/streams.js';
import { spent } from './output/text.js';
import type { StateFolder } from './state-folder.js';

const WHEN: Record<RunStatus['state'], string> = {
  running: 'from now on',
  suspended: 'once it is resumed',
  ended: 'for any retry or later turn, since it has ended',
  killed: 'for any retry, since it was killed',
};

/** Says what a run's limits now are, and what they do not change. */
export function noteLimits(state: StateFolder, { run, state: runState, caps, usage }: RunStatus): void {
  note(`The limits of ${run}, ${WHEN[runState]}: ${capsText(caps) || 'none'}.`);
  if (tokensOf(usage) >= (caps.tokens ?? Infinity) || usage.cost >= (caps.cost ?? Infinity)) {
    note(`It has used ${spent(usage).join(' and ')} already, so no task can take another step.`);
    return;
  }
  const reasons = ['token-budget', 'cost-budget'].filter((reason) => state.view.hasEndedAs(run, [reason]));
  if (reasons.length > 0)
    note(
      `Tasks that a cap has ended stay so. Retry them with: ${state.command(`resume ${run} --retry ${reasons.join()}`)}`,
    );
}
