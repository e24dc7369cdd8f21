import { BatchError, mayPass, type ProviderBatches } from '../../contract/batch.js';
import type { Profile, ProviderPlan } from '../../contract/child.js';
import { SubagentError } from '../../contract/errors.js';
import { backendOf } from '../../scheduler/backend-gate.js';
import type { StoredRequest } from '../../store/batches.js';
import type { Store } from '../../store/store.js';
import type { Clock } from '../../util/clock.js';
import { digestOf } from '../../util/files/digest.js';
import type { Child } from '../child/child.js';
import type { RunState } from '../child/run-state.js';
import type { ChildStatus } from '../child/status.js';
import type { Registry } from '../plan/registry.js';
import type { RequestStore } from '../turn/batched-step.js';

/** Stores children's model calls for the next batch. */
export class Requests implements RequestStore {
  private readonly addedAt = new WeakMap<RunState, number>();
  private readonly backends = new WeakMap<ProviderPlan, string>();
  private readonly verified = new Map<string, Promise<void>>();

  constructor(
    private readonly store: Store,
    private readonly registry: Registry,
    private readonly clock: Clock,
  ) {}

  add({ run, plan, ref, status }: Child, request: StoredRequest, body: string): void {
    // Later steps go first, so that a cap which cannot pay for all tasks finishes those that have begun.
    const rank = -status.step.number;
    this.store.write(
      ['request', [request.id, run.id, this.backendOf(ref.provider, plan), rank, JSON.stringify(request)]],
      ['body', [request.id, run.id, body]],
    );
    this.addedAt.set(run, this.clock.monotonic());
  }

  /** Milliseconds since this process last added one of the run's. */
  quietFor(run: RunState): number {
    return this.clock.monotonic() - (this.addedAt.get(run) ?? Number.NEGATIVE_INFINITY);
  }

  /** A child that is stopped waits no more. If its call has been sent, it is still counted when it comes back. */
  saw({ status }: Child, { waitsFor }: ChildStatus): void {
    if (waitsFor?.for === 'batch' && status.stop) this.store.write(['abandonRequest', [waitsFor.request]]);
  }

  /** The plan that a stored request was made under, and its batch API. */
  sourceOf({ child, place }: Pick<StoredRequest, 'child' | 'place'>): ProviderBatches & { plan: ProviderPlan } {
    const { provider = '', plan = {} } = this.store.read.profileOf(child)?.route[place] ?? {};
    return { ...this.batchesOf(provider, plan), plan };
  }

  batchesOf(name: string, plan: ProviderPlan): ProviderBatches {
    const batches = this.registry.get(name).batchesOf?.(plan);
    if (!batches) throw new SubagentError('UNSUPPORTED_CAPABILITY', `The provider "${name}" has no batch API.`);
    return batches;
  }

  /** Asks each server once whether it has a batch API. It gives nothing if there is none to ask. */
  verify({ route }: Profile, signal: AbortSignal): Promise<unknown> | undefined {
    const batched = route.filter(({ plan }) => plan.isBatched);
    if (batched.length === 0) return undefined;
    return Promise.all(
      batched.map(({ provider, plan }) => {
        const backend = this.backendOf(provider, plan);
        const verified = this.verified.get(backend) ?? this.ask(provider, plan, signal);
        this.verified.set(backend, verified);
        verified.catch(() => this.verified.delete(backend));
        return verified;
      }),
    );
  }

  private async ask(provider: string, plan: ProviderPlan, signal: AbortSignal): Promise<void> {
    try {
      await (await this.batchesOf(provider, plan).api()).verify(signal);
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof BatchError)) throw error;
      if (error.refusal && mayPass(error.refusal.status)) return;
      const { name } = backendOf(this.registry.get(provider), plan);
      throw new SubagentError(
        'UNSUPPORTED_CAPABILITY',
        `--tier batch needs a batch API, and that of ${name} cannot be used: ${error.message}`,
      );
    }
  }

  /** A hash, since a backend's id may hold a header. */
  private backendOf(provider: string, plan: ProviderPlan): string {
    const backend = this.backends.get(plan) ?? digestOf(backendOf(this.registry.get(provider), plan).id);
    this.backends.set(plan, backend);
    return backend;
  }
}
