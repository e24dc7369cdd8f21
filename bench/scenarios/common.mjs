// A scenario has `cases`, which are run in turn for each round, the `columns` to show for each case, and `targets`,
// which are worked out from the medians. A median that was not measured is NaN, and so is all that follows from it.
import { CONTENDERS } from '../contenders/index.mjs';
import { trial } from '../harness/trial.mjs';

export const PEERS = ['xsai', 'pi', 'pi-1', 'agents-sdk', 'ai-sdk', 'ai-sdk-7'];
/** pi always streams. */
export const WHOLE = ['xsai-whole', 'agents-sdk-whole', 'ai-sdk-whole', 'ai-sdk-7-whole'];
export const WAYS = { offshoot: 'from the library', 'offshoot-cli': 'from the command line' };

/** A target for each way in which Offshoot is called. */
export const eachWay = (target) => Object.entries(WAYS).flatMap(([name, way]) => target(name, way));

export const COST = { cpuPerChild: 'CPU ms a child', perSecond: 'children a second', peakMb: 'peak MB' };

/** These take several times as long as the best peer, and decide no target, so a long scenario runs them once. */
export const onceIfSlow = (name) => (/^(agents-sdk|ai-sdk|dsh|offshoot-fresh)/.test(name) ? { maxRounds: 1 } : {});

/** One contender on one workload. `variant` tells apart the cases that share a contender. */
export const caseOf = (contender, spec, { variant, ...rest } = {}) => ({
  key: variant ? `${contender}/${variant}` : contender,
  title: [CONTENDERS[contender].title, variant].filter(Boolean).join(', '),
  contender,
  run: (bench) => trial(bench, contender, spec),
  ...rest,
});

export const atMost = (measure, value, limit, unit) => ({
  measure,
  value,
  unit,
  limit,
  side: 'at most',
  met: value <= limit,
});
export const atLeast = (measure, value, limit, unit) => ({
  measure,
  value,
  unit,
  limit,
  side: 'at least',
  met: value >= limit,
});
export const reported = (measure, value, unit) => ({ measure, value, unit });
