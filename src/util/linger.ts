const CHILDREN_PER_MS = 100;
const MAX_LINGER_MS = 10;

/**
 * How long a message or a commit waits for others to go with. Waking another thread costs more than most of them do, and
 * the more children there are in flight, the slower their model is likely to be, and the less a moment matters.
 */
export const lingerFor = (inFlight: number): number => Math.min(MAX_LINGER_MS, Math.floor(inFlight / CHILDREN_PER_MS));
