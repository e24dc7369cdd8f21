import { estimateText } from '../../contract/estimate.js';
import { tokensOf, toUsage, type Usage } from '../../contract/usage.js';
import type { Life } from './status.js';

/**
 * Estimates the model call that a log shows to have been due. Storing each call before it is made would cost a commit
 * a step. It will be made again, so it does not count against `maxSteps`.
 */
export function lostStep(life: Life): Usage | undefined {
  if (life.state !== 'running' || life.answered || !life.awaitsReply) return undefined;
  const { profile } = life.descriptor;
  const { price, tools } = profile.route[life.routeIndex]?.plan ?? {};
  const spent = life.totalUsage;
  // From the first reply on, `contextTokens` has the preamble in it.
  const preamble = life.step.number > 0 ? 0 : estimateText(JSON.stringify([profile.persona, tools, profile.tools]));
  const counts = {
    inputTokens: life.contextTokens + preamble,
    outputTokens: Math.round(spent.outputTokens / (spent.steps || 1)),
  };
  // A backend that reports its own cost has no price here.
  const cost = price ? undefined : (tokensOf(counts) * spent.cost) / (tokensOf(spent) || 1);
  return toUsage({ ...counts, cost, estimated: true }, price, 0);
}
