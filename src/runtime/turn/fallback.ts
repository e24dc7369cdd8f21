import type { StopCause } from '../../contract/result.js';
import { isChange } from '../../contract/result.js';
import type { Logger } from '../../util/logger.js';
import type { Child } from '../child/child.js';
import type { ChildStatus } from '../child/status.js';

/** A task moves on to its next provider only while starting it again can do no harm, and lose no conversation. */
export function mayFallBack({ descriptor: { profile }, routeIndex, turn, called, artifacts }: ChildStatus): boolean {
  const next = profile.route[routeIndex + 1];
  if (turn > 1 || !next || next.escalation || artifacts.some(isChange)) return false;
  const { tools } = profile.route[routeIndex]?.plan ?? {};
  const isHarmless = (name: string): boolean => {
    if (profile.tools.some((tool) => tool.name === name)) return false;
    // Of an external agent's own tools we know only what the sandbox lets them do.
    return tools ? tools.every((tool) => tool.name !== name || tool.readOnly) : profile.policy.sandbox === 'read-only';
  };
  return called.every(isHarmless);
}

export function fallBack(child: Child, { stopReason, diagnostic }: StopCause, log: Logger, to?: number): void {
  const from = child.ref.provider;
  child.record({ type: 'fallback', failed: { provider: from, stopReason, diagnostic }, to });
  log('info', 'A task falls back to its next provider', { ...child.ref, from, diagnostic });
}
