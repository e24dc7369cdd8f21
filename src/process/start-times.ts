/** No system hands out every id in this time. */
const TRUSTED_MS = 1000;

/**
 * When the processes that were seen lately started, so that a sweep need not read each of the machine's again. Linux
 * hands out ids in a circle, so only those that it has just passed can have gone to another process.
 */
export class StartTimes extends Map<number, number> {
  private lastId = 0;
  private clearedAt = Number.NEGATIVE_INFINITY;

  /** Forgets what may no longer hold. `lastId` is the id that was handed out last, or 0 if the system does not say. */
  advance(lastId: number, now: number): void {
    if (lastId === 0 || lastId < this.lastId || now - this.clearedAt > TRUSTED_MS) {
      this.clear();
      this.clearedAt = now;
    }
    for (const pid of this.keys()) if (pid > this.lastId && pid <= lastId) this.delete(pid);
    this.lastId = lastId;
  }
}
