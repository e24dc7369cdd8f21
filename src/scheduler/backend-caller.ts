import type { BackendTrouble } from '../contract/backend.js';
import { BackendRefusal } from '../contract/provider.js';
import type { StopCause } from '../contract/result.js';
import type { BackendGate, Permit } from './backend-gate.js';

/** One turn's dealings with its backend's gate. It holds the permit for the turn's next call. */
export class BackendCaller {
  private permit: Permit | undefined;

  constructor(
    private readonly gate: BackendGate,
    private readonly signal: AbortSignal,
    private readonly child: { isNewTask(): boolean; wait<T>(work: Promise<T>): Promise<T> },
  ) {}

  /** Resolves once the turn may call, or is aborted. If the backend is given up on, it gives the reason. */
  async enter(): Promise<StopCause | undefined> {
    const { gate, child, signal } = this;
    while (!signal.aborted && !this.permit?.confirm()) {
      this.drop();
      this.permit = gate.tryEnter();
      if (gate.refusal) return gate.refusal;
      this.permit ??= await child.wait(gate.enter(signal, child.isNewTask()));
    }
    if (signal.aborted) this.drop();
    return undefined;
  }

  /** For one call that is reserved. It gives nothing if the turn is aborted. */
  async take(): Promise<Permit | undefined> {
    const refusal = await this.enter();
    if (refusal) throw new BackendRefusal(refusal);
    const { permit } = this;
    this.permit = undefined;
    return permit;
  }

  /** An agent's permit is for its first call, so that a long turn does not hold up the others after a pause. */
  served(): void {
    this.permit?.served();
    this.permit = undefined;
  }

  /** An agent has given up, after its own retries. Says whether it should be started again, when the gate lets it. */
  failed(trouble: BackendTrouble, cause: StopCause): boolean {
    const permit = this.permit ?? this.gate.permit();
    this.permit = undefined;
    return permit.failed({ ...trouble, cause, said: cause.diagnostic, isRetry: false, isLastTry: true });
  }

  drop(): void {
    this.permit?.dropped();
    this.permit = undefined;
  }
}
