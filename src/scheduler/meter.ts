import { sleep } from '../contract/abort.js';
import { estimateContent, estimateText } from '../contract/estimate.js';
import type { Progress } from '../contract/events.js';
import type { ChildEvent } from '../contract/log.js';
import { callsOf, type InputBlock, type ReplyBlock, textBlocks, textOf } from '../contract/message.js';
import type { ModelFailure, Reply } from '../contract/model.js';
import type { Step, StepRequest, TurnOutcome } from '../contract/provider.js';
import type { StopCause } from '../contract/result.js';
import type { Redactor } from '../contract/text.js';
import { type Price, type TokenCounts, toUsage, type Usage } from '../contract/usage.js';
import { modelFailed, outOfAllowance, outOfSteps, unfinished } from './causes.js';
import { type Account, Allowance, amountOf, NOTHING, type Reservation } from './ledger.js';
import { backoff, type Permit, type RateGates } from './rate-gate.js';

/** What the meter needs of a child's turn. */
export interface Metered {
  readonly id: string;
  readonly account: Account;
  readonly signal: AbortSignal;
  readonly price: Price | undefined;
  readonly maxSteps: number;
  readonly redact: Redactor;
  /** `contextTokens` estimates its next request. Aborted with no `stop`, it is being suspended. */
  life(): { turnUsage: Usage; contextTokens: number; output: string; stop: object | undefined };
  record(event: ChildEvent): void;
  progress(progress: Progress): void;
  stop(cause: StopCause): void;
  stored(): Promise<unknown>;
  /** Delivers the reports and notices that may join a step. */
  takeMail(): InputBlock[] | undefined;
  /** A step was paid for. */
  stepped(): void;
  /** Takes `work` as waiting, not working, although the child keeps its slot. */
  heldUp<T>(work: Promise<T>): Promise<T>;
}

interface OpenStep {
  inputTokens: number;
  /** Estimated from what was streamed. */
  outputTokens: number;
  /** For a step that the provider reported: whether it also reported usage. */
  paid: boolean;
  reserved?: { reservation: Reservation; permit: Permit };
}

/** Counts one `start` of a provider, step by step, and stops it when it passes a budget. The same for every provider. */
export class Meter {
  /** Streamed, and not in the log yet. */
  private text = '';
  /** The end of that, which nobody is shown while it may be the start of a key. */
  private held = '';
  /** What a failed try of this step had streamed, in case no better text comes. */
  private voided = '';
  private step: OpenStep | undefined;
  private retries = 0;
  private retryDelayMs = 0;
  private readonly closeAccount: () => void;

  constructor(
    private readonly child: Metered,
    private readonly gates: RateGates,
  ) {
    this.closeAccount = child.account.open();
  }

  /** The text of the step in flight. */
  get shown(): string {
    return this.text.slice(0, this.text.length - this.held.length);
  }

  private get stopping(): boolean {
    return this.child.life().stop !== undefined;
  }

  /** A provider that cannot reserve says that a model call has begun. */
  begin(): void {
    this.flush();
    this.settle();
    if (this.child.signal.aborted || !this.mayStep()) return;
    this.step = { inputTokens: this.child.life().contextTokens, outputTokens: 0, paid: false };
    this.child.record({ type: 'usage', usage: toUsage({ inputTokens: 0, outputTokens: 0 }, undefined, 1) });
    this.child.progress({ type: 'step' });
  }

  stream(text: string): void {
    if (!this.step) this.begin();
    if (!this.step) return;
    this.text += text;
    this.show(this.held + text, this.child.redact.settled(this.held + text));
    this.grow(estimateText(text));
  }

  /** The provider's own word on the final answer, which may not be what it streamed. */
  conclude(output: string): void {
    if (output === (this.text || this.child.life().output)) return;
    this.flush();
    this.stream(output);
  }

  restart(): void {
    if (!this.text) return;
    this.voided = this.text;
    this.text = this.held = '';
    this.child.progress({ type: 'restart' });
  }

  /** Logs the text so far, with a tool call that follows it. */
  flush(...calls: ReplyBlock[]): void {
    if (calls.length > 0 && !this.step) this.begin();
    const content = [...(this.text ? textBlocks(this.text) : []), ...calls];
    if (content.length === 0) return;
    this.show(this.held);
    this.text = this.voided = '';
    this.child.record({ type: 'reply', content });
    this.grow(estimateContent(calls));
  }

  spend(counts: TokenCounts): void {
    const { inputTokens, outputTokens, cachedTokens = 0, cost = 0 } = counts;
    if (![inputTokens, outputTokens, cachedTokens, cost].every(Number.isFinite)) {
      throw new TypeError('A usage event needs inputTokens and outputTokens, as numbers.');
    }
    if (!this.step) this.begin();
    if (this.step) this.step.paid = true;
    this.charge(counts, 0);
    this.stopIfShort(this.child.account.short(NOTHING));
  }

  async reserve(request: StepRequest): Promise<Step | undefined> {
    const { child } = this;
    // A step is still open only if its host died under it.
    this.restart();
    this.settle();
    if (child.signal.aborted || !this.mayStep()) return undefined;
    if (this.retryDelayMs > 0) await sleep(this.retryDelayMs, child.signal);
    const input = child.takeMail();
    const inputTokens = request.inputTokens + estimateContent(input ?? []);
    // Whatever came before is durable first, so that a crash can cost no more than this one step.
    await child.stored();

    const gate = this.gates.for(request.backend);
    const permit = gate.tryEnter() ?? (await child.heldUp(gate.enter(child.signal)));
    const { outputLimit, likelyOutput } = request;
    const reservation = await child.account.reserve(inputTokens, outputLimit, child.price, child.signal, likelyOutput);
    if (reservation instanceof Allowance) this.stopIfShort(reservation);
    else if (child.signal.aborted) reservation?.release();
    else if (reservation && permit) {
      const step = { inputTokens, outputTokens: 0, paid: false, reserved: { reservation, permit } };
      this.step = step;
      child.progress({ type: 'step' });
      return {
        input,
        outputLimit: reservation.loweredBy && reservation.outputTokens,
        isShare: reservation.isShare,
        finish: (reply) => void (this.step === step && this.finish(step, reply)),
        spent: (usage) => void (this.step === step && this.spent(step, usage)),
        fail: (failure) => (this.step === step ? this.fail(step, failure, request.maxRetries) : modelFailed(failure)),
      };
    }
    permit?.dropped();
    return undefined;
  }

  /** The provider has returned, or was given up on. Text that a suspension cut off is not an answer, and is dropped. */
  close(): void {
    if (this.stopping) {
      const { cutOff } = this.child.redact;
      this.text = cutOff(this.text || this.voided);
      this.held = cutOff(this.held);
    }
    if (this.stopping || !this.child.signal.aborted) this.flush();
    this.settle();
    this.closeAccount();
  }

  private finish(step: Required<OpenStep>, reply: Reply): void {
    const { child } = this;
    const { content, finish, usage } = reply;
    const unsent = textOf(content).slice(this.text.length - this.held.length);
    this.show(finish === 'stop' ? unsent : child.redact.cutOff(unsent));
    this.text = this.voided = '';

    const kept = finish === 'stop' ? content : cutShort(content, child.redact);
    const counts = usage ?? { inputTokens: step.inputTokens, outputTokens: estimateContent(content), estimated: true };
    child.record({ type: 'reply', content: kept, usage: toUsage(counts, child.price, 1) });
    for (const call of callsOf(kept))
      child.progress({ type: 'tool-call', callId: call.id, name: call.name, arguments: call.arguments });
    this.served(step);
    const cap = finish === 'length' && step.reserved.reservation.loweredBy;
    if (finish !== 'stop') child.stop(cap ? outOfAllowance(cap, child.id) : unfinished(reply));
  }

  private spent(step: Required<OpenStep>, usage: TokenCounts): void {
    this.charge(usage, 1);
    this.served(step);
  }

  private served({ reserved }: Required<OpenStep>): void {
    this.step = undefined;
    this.retries = this.retryDelayMs = 0;
    this.child.stepped();
    reserved.reservation.release();
    reserved.permit.served();
  }

  private fail(step: Required<OpenStep>, failure: ModelFailure, maxRetries: number): TurnOutcome | undefined {
    const { reservation, permit } = step.reserved;
    const { kind, retryAfterMs, billed, usage, corrected, unanswered } = failure;
    this.step = undefined;
    if (usage || billed) this.charge(usage ?? { ...step, estimated: true }, 0);
    reservation.release();
    this.child.progress({ type: 'step-failed', kind });
    this.restart();

    this.retryDelayMs = 0;
    let waitingHelps = false;
    if (kind === 'rate-limit') waitingHelps = permit.refused(retryAfterMs);
    else if (unanswered) waitingHelps = permit.unanswered();
    else permit.dropped();
    if (waitingHelps || corrected) return undefined;
    if ((kind === 'transient' || kind === 'unreachable') && this.retries < maxRetries) {
      this.retryDelayMs = Math.max(retryAfterMs ?? 0, backoff(this.retries++));
      return undefined;
    }
    return { ...modelFailed(failure), unavailable: ['unavailable', 'unreachable', 'rate-limit'].includes(kind) };
  }

  private show(text: string, length = text.length): void {
    this.held = text.slice(length);
    if (length > 0) this.child.progress({ type: 'text', text: text.slice(0, length) });
  }

  /** Ends a step whose true usage never came. */
  private settle(): void {
    const { step } = this;
    if (!step) return;
    this.step = undefined;
    // A step that will be made again after a suspension or a crash is paid for, but does not count against maxSteps.
    if (!step.paid) this.charge({ ...step, estimated: true }, Number(step.reserved !== undefined && this.stopping));
    step.reserved?.reservation.release();
    step.reserved?.permit.dropped();
  }

  /** A step with no limit from a cap is watched as it grows past what was reserved for it. */
  private grow(outputTokens: number): void {
    if (!this.step) return;
    this.step.outputTokens += outputTokens;
    const { loweredBy, outputTokens: reserved = -1 } = this.step.reserved?.reservation ?? {};
    if (this.step.paid || loweredBy || this.step.outputTokens <= reserved) return;
    this.stopIfShort(this.child.account.short(amountOf(toUsage(this.step, this.child.price, 0))));
  }

  private charge(counts: TokenCounts, steps: number): void {
    this.child.record({ type: 'usage', usage: toUsage(counts, this.child.price, steps, this.child.life().turnUsage) });
  }

  private mayStep(): boolean {
    const { child } = this;
    if (child.life().turnUsage.steps >= child.maxSteps) child.stop(outOfSteps(child.maxSteps));
    else this.stopIfShort(child.account.spentOut);
    return !child.signal.aborted;
  }

  private stopIfShort(allowance: Allowance | undefined): void {
    if (allowance) this.child.stop(outOfAllowance(allowance, this.child.id));
  }
}

/** The calls of a reply that was cut short may be half written, and so may a key. */
const cutShort = (content: ReplyBlock[], { cutOff }: Redactor): ReplyBlock[] =>
  content
    .filter(({ type }) => type !== 'tool-call')
    .map((block) => (block.type === 'text' ? { ...block, text: cutOff(block.text) } : block));
