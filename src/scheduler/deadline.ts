import { GUARDS } from '../contract/budget.js';

/** A turn's clock. A timeout that someone set counts waiting too; the guard counts only working time. */
export class Deadline {
  private readonly limit: number;
  private left: number;
  private since = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly timeout: number | undefined,
    used: { elapsedMs: number; workedMs: number },
    private readonly onExpiry: (limit: number) => void,
  ) {
    this.limit = timeout ?? GUARDS.timeout;
    this.left = this.limit - (timeout === undefined ? used.workedMs : used.elapsedMs);
  }

  work(): void {
    if (this.timer) return;
    this.since = performance.now();
    this.timer = setTimeout(this.onExpiry, Math.max(0, this.left), this.limit);
  }

  wait(): void {
    if (this.timeout === undefined) this.stop();
  }

  stop(): void {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.left -= performance.now() - this.since;
  }
}
