import type { Clock } from '../../util/clock.js';
import { within } from '../../util/within.js';
import type { Child } from '../child/child.js';

/** How long a suspension waits for tools that are running. */
const TOOL_GRACE_MS = 2000;

/** Gives nothing if the child is running no tool. Otherwise it resolves once its tools have returned, or had their moment. */
export function toolsFinished(child: Child, clock: Clock): Promise<void> | undefined {
  const isInTools = (): boolean => child.status.state === 'running' && child.status.step.open > 0;
  if (!isInTools()) return undefined;
  const late = new AbortController();
  const returned = child.until(() => !isInTools(), late.signal);
  return within(TOOL_GRACE_MS, returned, clock).then(() => late.abort());
}
