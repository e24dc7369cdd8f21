import { createHash } from 'node:crypto';
import { GUARDS } from '../../contract/budget.js';
import type { InputBlock } from '../../contract/message.js';
import type { BatchedStep, StepRequest } from '../../contract/provider.js';
import { estimateContent } from '../../models/estimate.js';
import { modelFailed, outOfAllowance, outOfSteps } from '../../scheduler/causes.js';
import type { StoredRequest } from '../../store/batches.js';
import type { Redactor } from '../../util/text.js';
import type { Child } from '../child/child.js';
import type { Lifecycle } from '../tree/lifecycle.js';
import type { Activation } from './activation.js';

/** Each costs a whole batch's wait, so a step that no correction mends ends after this many. */
const MAX_REFUSALS = 6;

export interface RequestStore {
  add(child: Child, request: StoredRequest, body: string): void;
}

interface StepParts {
  /** A cluster worker has none. */
  requests: RequestStore | undefined;
  lifecycle: Lifecycle;
  redact: Redactor;
}

const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 32);

/** See `Turn.batchStep`. It gives nothing if the turn cannot afford another step, and has been stopped. */
export function batchedStep(
  { child, signal, fail }: Activation,
  { inputTokens, uncounted, outputLimit, likelyOutput = outputLimit, maxRetries }: StepRequest,
  takeMail: () => InputBlock[] | undefined,
  { requests, lifecycle, redact }: StepParts,
): BatchedStep | undefined {
  const maxSteps = child.descriptor.budget.maxSteps ?? GUARDS.maxSteps;
  const { exhausted, caps } = child.account;
  if (child.status.turnUsage.steps >= maxSteps) fail(outOfSteps(maxSteps));
  else if (exhausted) fail(outOfAllowance(exhausted, child.id));
  else if (!requests) fail({ stopReason: 'error', diagnostic: 'A cluster worker cannot wait for a batch.' });
  if (signal.aborted || !requests) return undefined;

  const input = takeMail();
  const mailTokens = estimateContent(input ?? []);
  const size = {
    inputTokens: inputTokens + mailTokens,
    uncounted: uncounted && { ...uncounted, tokens: uncounted.tokens + mailTokens },
    outputLimit,
    likelyOutput,
  };
  return {
    input,
    send(unredacted) {
      if (signal.aborted) return undefined;
      const { refused, step, routeIndex: place } = child.status;
      const body = redact(unredacted);
      const digest = digestOf(body);
      const refusal = refused.find((each) => each.digest === digest) ?? refused[MAX_REFUSALS - 1];
      if (refusal) return refusal;
      // A retry that makes the same request finds the one that is still in its batch.
      const id = digestOf(`${child.id} ${step.number} ${digest}`);
      const isCapped = caps.length > child.run.allowances.length;
      const bytes = Buffer.byteLength(body);
      requests.add(child, { id, child: child.id, place, digest, bytes, size, isCapped, triesLeft: maxRetries }, body);
      lifecycle.park(child, { for: 'batch', request: id });
      return undefined;
    },
    // Whatever may pass has been tried again in other batches already.
    fail: (failure) =>
      failure.corrected ? undefined : { ...modelFailed(failure), unavailable: failure.kind === 'unavailable' },
  };
}
