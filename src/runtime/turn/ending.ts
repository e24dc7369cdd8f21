import { existsSync } from 'node:fs';
import type { Artifact, StopCause, SubagentResult } from '../../contract/result.js';
import { messageOf } from '../../util/errors.js';
import type { Logger } from '../../util/logger.js';
import type { Checking } from '../checks/checking.js';
import type { Announcer } from '../child/announcer.js';
import { reserveForSummary } from '../child/budget.js';
import type { Child } from '../child/child.js';
import { artifactsOf, resultOf, suspendedResult } from '../child/results.js';
import { stopped } from '../tree/lifecycle.js';
import type { Mailer } from '../tree/mailer.js';
import type { Activation } from './activation.js';
import type { Worktrees } from './worktrees.js';

export interface EndingParts {
  worktrees: Worktrees;
  checking: Checking;
  announcer: Announcer;
  mailer: Mailer;
  log: Logger;
}

/** Gives a turn its one result, or suspends it, and never rejects. `parsed` is the structured output as zod parsed it. */
export async function endTurn(activation: Activation, parsed: unknown, parts: EndingParts): Promise<void> {
  const { worktrees, announcer, mailer, log } = parts;
  const { child, signal, hasStarted } = activation;
  const isSuspended = signal.aborted && !child.status.stop;
  let cause = child.status.stop?.cause;
  let fromWorktree: Artifact[] = [];
  activation.beginEnding();
  if (cause && child.openBelow > 0) await stopped(child.descendants());
  // A turn that passed its check has had them put back already.
  if (cause && child.status.protection)
    await parts.checking.putBack(child).catch((error) => logError(log, child, error));
  if (child.descriptor.isolation && child.status.started && !isSuspended && child.openBelow === 0) {
    try {
      fromWorktree = await worktrees.leave(child);
    } catch (error) {
      cause ??= failed(
        existsSync(child.cwd) ? `Its edits stay in ${child.cwd}, uncommitted` : 'Its edits are lost',
        error,
      );
    }
  }

  // All in one tick, so that nobody sees the child idle with mail waiting, or settled with its parent not told.
  try {
    child.runner = undefined;
    child.isEnding = false;
    if (!isSuspended) child.unstored.signal = undefined;
    reserveForSummary(child);
    if (isSuspended) {
      child.record({ type: 'state', state: 'suspended' });
      if (hasStarted) announcer.end(child, suspendedResult(child));
      return;
    }
    const result = recordResult(child, cause, fromWorktree, log);
    if (parsed !== undefined) result.structured = parsed;
    if (!hasStarted) announcer.start(child);
    announcer.end(child, result);
    mailer.notifyParent(child);
    for (const each of [child, ...child.ancestors()]) mailer.wakeIfIdle(each);
  } catch (error) {
    logError(log, child, error);
  } finally {
    activation.releaseSlot();
  }
}

/** If the result cannot be recorded, it is recorded without the objects that a provider or a tool made. */
function recordResult(child: Child, cause: StopCause | undefined, edits: Artifact[], log: Logger): SubagentResult {
  try {
    child.record({ type: 'result', result: resultOf(child, cause, artifactsOf(child, edits)) });
  } catch (error) {
    logError(log, child, error);
    const result = resultOf(child, cause ?? failed('Its result could not be stored', error), []);
    child.record({ type: 'result', result: { ...result, structured: null } });
  }
  return child.status.results.at(-1) as SubagentResult;
}

const logError = (log: Logger, { ref }: Child, error: unknown): void =>
  log('error', 'A turn failed while it was ending', { ...ref, cause: messageOf(error) });

const failed = (what: string, error: unknown): StopCause => ({
  stopReason: 'error',
  diagnostic: `${what}: ${messageOf(error)}`,
});
