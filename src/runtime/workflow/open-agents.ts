import { Readable } from 'node:stream';
import { MAX_WAITING } from '../../scheduler/slots.js';
import { onAbort } from '../../util/abort.js';
import { Changes, type Deferred, deferred } from '../../util/deferred.js';
import type { Child } from '../child/child.js';
import { feed } from '../tree/feed.js';
import type { Lifecycle } from '../tree/lifecycle.js';

interface Called {
  agent: Child;
  onEnd(): void;
}

interface OpenAgentsParts {
  lifecycle: Lifecycle;
  concurrency(): number;
  /** Is handed each stretch in which some agent is open. */
  wait(work: Promise<void>): unknown;
  signal: AbortSignal;
}

/** The agents that a script waits for. They are fed to the scheduler in the order that it called them. */
export class OpenAgents {
  private readonly called = new Readable({ objectMode: true, read() {} });
  private readonly changes = new Changes();
  private open = 0;
  private active = 0;
  private emptied: Deferred<void> | undefined;

  constructor(
    workflow: Child,
    private readonly parts: OpenAgentsParts,
  ) {
    const { concurrency, signal } = parts;
    // Not the limits on the run's tasks: those that fill the queue may be waiting for this very workflow.
    const limits = [{ hasRoom: () => this.active < concurrency() + MAX_WAITING, changes: this.changes }];
    void feed<Called>(workflow.run, { items: this.called, start: (called) => void this.run(called), limits, signal });
    onAbort(signal, () => {
      this.called.push(null);
      this.emptied?.resolve();
    });
  }

  add(called: Called): void {
    if (this.parts.signal.aborted) return;
    if (this.open++ === 0) {
      this.emptied = deferred();
      this.parts.wait(this.emptied.promise);
    }
    this.called.push(called);
  }

  private async run({ agent, onEnd }: Called): Promise<void> {
    const { lifecycle, signal } = this.parts;
    this.active++;
    lifecycle.activateSubtree(agent);
    await agent.until(() => agent.result !== undefined, signal);
    if (signal.aborted) return;
    onEnd();
    this.active--;
    this.changes.notify();
    if (--this.open === 0) this.emptied?.resolve();
  }
}
