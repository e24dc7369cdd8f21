import type { ProviderPlan } from '../../contract/child.js';
import { backendOf } from '../../scheduler/backend-gate.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import type { Registry } from '../plan/registry.js';
import type { Runs } from './runs.js';

/** Stores which backends have served each run, so that one that is resumed during an outage waits for its end. */
export class ServedBy {
  /** Siblings share their plan, so most replies need no more than this look-up. */
  private readonly noted = new WeakMap<ProviderPlan, WeakSet<RunState>>();

  constructor(
    private readonly runs: Runs,
    private readonly registry: Registry,
  ) {}

  noteReplyTo(child: Child): void {
    // One that was started on a worker called that worker's backend, and its plan here is only a stand-in.
    if (child.descriptor.remote) return;
    const { run, plan } = child;
    const noted = this.noted.get(plan) ?? new WeakSet();
    const provider = noted.has(run) ? undefined : this.registry.providerOf(child);
    if (!provider) return;
    this.noted.set(plan, noted.add(run));
    const { name } = backendOf(provider, plan);
    const { servedBy = [] } = run.record;
    if (!servedBy.includes(name)) void this.runs.update(run, { servedBy: [...servedBy, name] });
  }
}
