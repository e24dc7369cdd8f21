import { tokensOf, toUsage } from '../../contract/usage.js';
import { estimateText } from '../../models/estimate.js';
import type { Child } from './child.js';

/**
 * Charges for the model call that was probably in flight when a child's process was lost. Calls are not stored before
 * they are made, since that would cost a commit for each step. It will be made again, so it does not count as a step.
 */
export function chargeLostStep(child: Child, at?: number): void {
  const { status } = child;
  if (status.state !== 'running' || status.answered || !status.awaitsReply || !child.kind.callsModel) return;
  if (child.plan.isBatched) return;
  const { profile } = status.descriptor;
  const { price, tools } = child.plan;
  const spent = status.totalUsage;
  // From the first reply on, `contextTokens` includes the persona and the tools.
  const { persona, instructions } = profile;
  const preamble =
    status.step.number > 0 ? 0 : estimateText(JSON.stringify([persona, tools, profile.tools]) + (instructions || ''));
  const counts = {
    inputTokens: status.contextTokens + preamble,
    outputTokens: Math.round(spent.outputTokens / (spent.steps || 1)),
  };
  // A backend that reports its own cost has no price here.
  const cost = price ? undefined : (tokensOf(counts) * spent.cost) / (tokensOf(spent) || 1);
  child.record({ type: 'usage', usage: toUsage({ ...counts, cost, estimated: true }, price, 0) }, at);
}
