/**
 * How many calls a backend takes at once. A rate limit lowers it to what the backend was still serving. Successes raise
 * it again, more warily each time that raising it was a mistake.
 */
export class CallLimit {
  value = Number.POSITIVE_INFINITY;
  private successes = 0;
  private successesPerRaise = 1;

  raise(): void {
    if (++this.successes < this.successesPerRaise) return;
    this.successes = 0;
    this.successesPerRaise = Math.ceil(this.successesPerRaise / 2);
    this.value++;
  }

  /** `wasServing` is false for the further refusals of one outage, which are no new mistake. */
  lower(inFlight: number, wasServing: boolean): void {
    this.value = Math.max(1, Math.min(this.value, inFlight));
    if (!wasServing) return;
    this.successes = 0;
    this.successesPerRaise = Math.min(this.successesPerRaise * 8, this.value * 32);
  }

  lift(): void {
    this.value = Number.POSITIVE_INFINITY;
  }
}
