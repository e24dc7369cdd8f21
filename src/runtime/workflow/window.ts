import { type Deferred, deferred } from '../../util/deferred.js';

/** As many as top-level tasks may, so that agents which wait for a full provider hold up no others. */
const MAX_QUEUED = 1024;

/** Lets a script's calls become children only a little faster than slots come free. Who runs is up to the scheduler. */
export class AgentWindow {
  private readonly held = new Set<() => Promise<void>>();
  private open = 0;
  private emptied: Deferred<void> | undefined;

  /** `wait` is handed each stretch in which some agent is open. */
  constructor(
    private readonly concurrency: () => number,
    private readonly wait: (work: Promise<void>) => unknown,
  ) {}

  get waiting(): number {
    return this.held.size;
  }

  /** `run` resolves once its agent has ended, and never rejects. */
  add(run: () => Promise<void>): void {
    this.held.add(run);
    this.admit();
  }

  /** For an agent that is a child already, and so is not held back. */
  addOpen(run: () => Promise<void>): void {
    if (!this.emptied) {
      this.emptied = deferred();
      this.wait(this.emptied.promise);
    }
    this.open++;
    void run().then(() => {
      this.open--;
      this.admit();
    });
  }

  private admit(): void {
    for (const run of this.held) {
      if (this.open >= this.concurrency() + MAX_QUEUED) return;
      this.held.delete(run);
      this.addOpen(run);
    }
    if (this.open > 0) return;
    this.emptied?.resolve();
    this.emptied = undefined;
  }
}
