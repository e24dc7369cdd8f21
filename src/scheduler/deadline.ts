import { GUARDS } from '../contract/budget.js';
import type { Clock } from '../util/clock.js';

/** A turn's time limit. A timeout that someone set counts waiting too; the default one counts only working time. */
export class Deadline {
  private readonly limit: number;
  private left: number;
  private running: { since: number; cancel(): void } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly timeout: number | undefined,
    used: { elapsedMs: number; workedMs: number },
    private readonly onExpiry: (limit: number) => void,
  ) {
    this.limit = timeout ?? GUARDS.timeout;
    this.left = this.limit - (timeout === undefined ? used.workedMs : used.elapsedMs);
  }

  work(): void {
    this.running ??= {
      since: this.clock.monotonic(),
      cancel: this.clock.after(Math.max(0, this.left), () => this.onExpiry(this.limit)),
    };
  }

  wait(): void {
    if (this.timeout === undefined) this.stop();
    else this.work();
  }

  stop(): void {
    if (!this.running) return;
    this.running.cancel();
    this.left -= this.clock.monotonic() - this.running.since;
    this.running = undefined;
  }
}
