import { sleep } from '../../util/abort.js';

/** A page that is loading makes its next request within this time. */
const QUIET_MS = 500;
/** A client that never leaves must not keep a command from ending. */
const MAX_WAIT_MS = 5000;
const POLL_MS = 25;

/** The requests that are being served, so that the server can let its pages finish before it closes. */
export class Visitors {
  private readonly serving = new Set<Promise<void>>();
  private lastAt = Number.NEGATIVE_INFINITY;

  add(served: Promise<void>): void {
    this.serving.add(served);
    void served.then(() => {
      this.serving.delete(served);
      this.lastAt = performance.now();
    });
  }

  /** Resolves once nobody is asking for anything, which is at once if nobody has lately. */
  async gone(): Promise<void> {
    const until = performance.now() + MAX_WAIT_MS;
    const isBusy = (): boolean => this.serving.size > 0 || performance.now() - this.lastAt < QUIET_MS;
    while (isBusy() && performance.now() < until) await sleep(POLL_MS);
  }

  async served(): Promise<void> {
    await Promise.all(this.serving);
  }
}
