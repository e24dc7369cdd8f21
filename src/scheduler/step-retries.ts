import type { ModelFailure } from '../contract/model.js';
import type { TurnOutcome } from '../contract/provider.js';
import type { Logger } from '../util/logger.js';
import type { Permit } from './backend-gate.js';
import { backoff } from './backoff.js';
import { modelFailed, troubleOf } from './causes.js';

/** Decides what follows a child's failed model call: a wait for its backend, a retry of its own, or the turn's end. */
export class StepRetries {
  /** Before the next try. */
  delayMs = 0;
  private count = 0;

  constructor(
    private readonly childId: string,
    private readonly log: Logger,
  ) {}

  reset(): void {
    this.count = this.delayMs = 0;
  }

  /** Ends the call's permit. Gives nothing if the step is to be made again. */
  afterFailure(failure: ModelFailure, permit: Permit, maxRetries: number): TurnOutcome | undefined {
    const { kind, message, retryAfterMs, corrected, unanswered } = failure;
    this.delayMs = 0;
    const mayRetry = (kind === 'transient' || kind === 'unreachable') && this.count < maxRetries;
    const cause = modelFailed(failure);
    const trouble = troubleOf(failure);
    const call = trouble && { ...trouble, cause, said: message, isRetry: this.count > 0, isLastTry: !mayRetry };
    if (!call) permit.dropped();
    const waitsForBackend = call && (unanswered ? permit.unanswered(call) : permit.failed(call));
    if (waitsForBackend || corrected) return undefined;
    if (!mayRetry) return { ...cause, unavailable: kind === 'unavailable' || kind === 'unreachable' };
    this.delayMs = Math.max(retryAfterMs ?? 0, backoff(this.count++));
    const fields = { id: this.childId, cause: message, delayMs: Math.round(this.delayMs) };
    this.log('info', 'A model call failed, and will be tried again', fields);
    return undefined;
  }
}
