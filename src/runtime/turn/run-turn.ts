import type { SubagentProvider } from '../../contract/provider.js';
import { onAbort } from '../../util/abort.js';
import { messageOf } from '../../util/errors.js';
import { checkFailed } from '../checks/checking.js';
import { reserveForSummary } from '../child/budget.js';
import type { Child } from '../child/child.js';
import { deliverCorrections, newCorrections } from '../child/corrections.js';
import { deliver, isWoken, newsFor, nextMessage } from '../child/inbox.js';
import { nextTier } from '../plan/escalation.js';
import { LimitReached } from '../tree/children.js';
import { Acceptance } from './acceptance.js';
import { Activation, type ActivationParts } from './activation.js';
import { type AnswerParts, askProvider } from './ask-provider.js';
import { type WaitParts, waitForEarlier } from './earlier-tasks.js';
import { type EndingParts, endTurn } from './ending.js';
import { fallBack } from './fallback.js';

export interface TurnParts extends ActivationParts, AnswerParts, WaitParts, EndingParts {
  providerOf(child: Child): SubagentProvider;
  /** Has the task's candidates answer, and records the best answer as its own, or else fails the turn. */
  chooseBest(activation: Activation, acceptance: Acceptance): Promise<void>;
  /** Has the readers of a reduce read its answers, and records the last one's as its own, or else fails the turn. */
  reduce(activation: Activation): Promise<void>;
  /** Resolves once the child spends from all the caps above it. It gives nothing if the child already does. */
  joinCaps?(child: Child): Promise<void> | undefined;
}

/** Each phase does its work and names the next. A stop or a suspension ends the turn in any of them. */
type Phase =
  | 'waitingForEarlier'
  | 'reducing'
  | 'starting'
  | 'answering'
  | 'choosing'
  | 'waitingForChildren'
  | 'checking'
  | 'escalating';
type Next = Promise<Phase | 'ending'>;

/** Takes one open turn to its result, or to a suspension. This is the one path for every provider. It never rejects. */
export async function runTurn(child: Child, signal: AbortSignal, parts: TurnParts): Promise<void> {
  const activation = new Activation(child, signal, parts);
  const acceptance = new Acceptance(activation);
  const kill = (): void => parts.lifecycle.kill(child, 'Its caller aborted it.');
  const listeners = [child.unstored.signal, child.run.signal].map((each) => onAbort(each, kill));
  try {
    const phases = new Phases(activation, acceptance, parts);
    if (child.status.state === 'suspended') child.record({ type: 'state', state: 'queued' });
    const joining = parts.joinCaps?.(child);
    if (joining) await joining;
    reserveForSummary(child);
    for (let phase: Awaited<Next> = phases.first; phase !== 'ending' && !signal.aborted; )
      phase = await phases[phase]();
  } catch (error) {
    activation.fail(error instanceof LimitReached ? error.stop : { stopReason: 'error', diagnostic: messageOf(error) });
  }
  for (const forget of listeners) forget();
  await endTurn(activation, acceptance.parsed, parts);
}

class Phases implements Record<Phase, () => Next> {
  private readonly child: Child;
  /** The provider was given the turn's latest input before, and was cut off. */
  private isResumed = false;

  constructor(
    private readonly activation: Activation,
    private readonly acceptance: Acceptance,
    private readonly parts: TurnParts,
  ) {
    this.child = activation.child;
  }

  get first(): Phase {
    const { descriptor, buildsOn } = this.child.status;
    if (descriptor.reduce) return 'reducing';
    return descriptor.after && !buildsOn ? 'waitingForEarlier' : 'starting';
  }

  /** Waits for the tasks that it comes after, with no slot and no clock. */
  async waitingForEarlier(): Next {
    await waitForEarlier(this.activation, this.parts);
    return 'starting';
  }

  /** The whole turn of a reduce. */
  async reducing(): Next {
    await this.parts.reduce(this.activation);
    return 'ending';
  }

  /** Gets an attempt its slot, its backend and its worktree. One that was suspended goes on where its log stands. */
  async starting(): Next {
    const { activation, child, parts } = this;
    const { signal } = activation;
    const { isolation, check, unattached } = child.descriptor;
    if (unattached) throw new Error(unattached.why);
    const provider = parts.providerOf(child);
    const { started, answered } = child.status;
    this.isResumed = started && !answered;

    await activation.leaveQueue(provider);
    if (!signal.aborted && isolation) child.cwd = await parts.worktrees.enter(child, signal);
    if (child.kind.name === 'best-of' && !provider.remote) return 'choosing';
    if (!started && !signal.aborted) deliverCorrections(child, child.status.input === child.status.task);
    if (!signal.aborted && check && !provider.remote) await parts.checking.prepare(activation, check);
    return answered || child.status.check?.isLast ? 'waitingForChildren' : 'answering';
  }

  /** The provider runs the model and its tools, until there is an answer that fits the task's schema. */
  async answering(): Next {
    const { activation, acceptance, parts, isResumed } = this;
    this.isResumed = false;
    switch (await askProvider(parts.providerOf(this.child), { activation, acceptance, isResumed }, parts)) {
      case 'answered':
        return 'waitingForChildren';
      case 'not accepted':
        return 'answering';
      case 'fell back':
        return 'starting';
    }
  }

  /** In place of `answering`, for a task with `bestOf`. Its candidates have each been checked already. */
  async choosing(): Next {
    await this.parts.chooseBest(this.activation, this.acceptance);
    return 'checking';
  }

  /** A parent that has answered does not end while a descendant is running, and answers again if they have news. */
  async waitingForChildren(): Next {
    const { activation, child } = this;
    if (this.isCorrected()) return 'answering';
    // An accepted structured output is final, and so is the answer of a check's last round.
    const listens = child.status.structured === undefined && !child.status.check?.isLast;
    if (child.openBelow === 0)
      return listens && newsFor(child).some(({ wakes }) => wakes) && deliver(child) ? 'answering' : 'checking';

    if (!child.status.answered) child.record({ type: 'answered' });
    const hasMail = (): boolean => listens && isWoken(child);
    const hasNews = (): boolean => hasMail() || (this.takesMessages && newCorrections(child) !== undefined);
    const settled = child.until(() => child.openBelow === 0 || hasNews(), activation.signal);
    await activation.waitForChildren(settled);
    if (activation.signal.aborted || !hasMail()) return 'waitingForChildren';
    deliver(child, nextMessage(child));
    return 'answering';
  }

  /** One round of the task's check. A failure goes back to the model, until the rounds are used up. */
  async checking(): Next {
    const { activation, child, parts } = this;
    const { check } = child.descriptor;
    if (check && !child.status.check?.isLast) await parts.checking.runRound(activation, check, parts.providerOf(child));
    if (!check || child.status.check?.passed) return this.isCorrected() ? 'answering' : 'ending';
    return child.status.check?.isLast ? 'escalating' : 'answering';
  }

  /** After its last round, a task starts afresh on the next provider that it may be escalated to, or has failed. */
  async escalating(): Next {
    const { activation, child, parts } = this;
    const cause = checkFailed(child.status);
    const to = nextTier(child.status);
    if (to < 0 || child.account.exhausted) {
      activation.fail(cause);
      return 'ending';
    }
    await parts.checking.putBack(child);
    if (child.descriptor.isolation) await parts.worktrees.dropEdits(child);
    if (!activation.signal.aborted) fallBack(child, cause, parts.log, to);
    return 'starting';
  }

  private get takesMessages(): boolean {
    return this.parts.providerOf(this.child).prepareContinuable !== undefined;
  }

  /** An answer that was given before a correction came is not the turn's last. */
  private isCorrected(): boolean {
    return !this.activation.signal.aborted && this.takesMessages && deliverCorrections(this.child) !== undefined;
  }
}
