const CHILDREN_PER_MS = 100;
const MAX_LINGER_MS = 10;

/**
 * Has a message or a commit wait for others to go with. Waking another thread costs more than most of them do, and the
 * more children there are in flight, the slower their model is likely to be, and the less a moment matters.
 */
export function linger(inFlight: number, send: () => void, leastMs = 0): void {
  const ms = Math.max(leastMs, Math.min(MAX_LINGER_MS, Math.floor(inFlight / CHILDREN_PER_MS)));
  if (ms > 0) setTimeout(send, ms);
  else setImmediate(send);
}
