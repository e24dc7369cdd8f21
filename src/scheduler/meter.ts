import type { Progress } from '../contract/events.js';
import type { ChildEvent } from '../contract/log.js';
import { callsOf, type InputBlock, type ReplyBlock, type ToolCall, textBlocks } from '../contract/message.js';
import type { Arrival, ModelFailure, Produced, Reply } from '../contract/model.js';
import type { Price } from '../contract/price.js';
import type { Step, StepRequest, TurnOutcome } from '../contract/provider.js';
import type { StepSize } from '../contract/remote.js';
import type { StopCause } from '../contract/result.js';
import { type Amount, type TokenCounts, toUsage, type Usage } from '../contract/usage.js';
import { likelyTokens, textIn } from '../models/density.js';
import { estimateContent, estimateText } from '../models/estimate.js';
import { sleep } from '../util/abort.js';
import type { Clock } from '../util/clock.js';
import type { Logger } from '../util/logger.js';
import type { Redactor } from '../util/text.js';
import { Allowance } from './allowance.js';
import type { Permit } from './backend-gate.js';
import { modelFailed, outOfAllowance, outOfSteps, unfinished } from './causes.js';
import { type Account, amountOf, NOTHING, type Reservation } from './ledger.js';
import type { PastSteps, ServedStep } from './past-steps.js';
import { worstCase } from './shares.js';
import { StepRetries } from './step-retries.js';
import { StreamedText } from './streamed-text.js';

export interface MeteredChild {
  readonly id: string;
  /** `contextTokens` estimates its next request. If its turn is aborted with no `stop`, it is being suspended. */
  readonly status: { turnUsage: Usage; contextTokens: number; output: string; stop: object | undefined };
  readonly stored: Promise<unknown>;
  readonly isWatched: boolean;
  record(event: ChildEvent): void;
  progress(progress: Progress): void;
}

export interface MeteredTurn {
  readonly account: Account;
  readonly past: PastSteps;
  readonly price: Price | undefined;
  readonly maxSteps: number;
  readonly signal: AbortSignal;
  fail(cause: StopCause): void;
  /** Gives nothing if the child may spend `next` now. */
  waitForEarlierTasks(next: Amount): Promise<void> | undefined;
  waitUntimed<T>(work: Promise<T>, slot: 'keeps its slot' | 'gives up its slot'): Promise<T>;
  /** Delivers the reports and notices that may join a step. */
  takeMail(): InputBlock[] | undefined;
  /** Called when a step has been paid for, before its reservation is released. */
  afterStep(): void;
  /** Waits until the backend may be called. It rejects if the backend has been given up on. */
  takePermit(): Promise<Permit | undefined>;
}

export interface MeterParts {
  clock: Clock;
  redact: Redactor;
  log: Logger;
}

interface OpenStep {
  inputTokens: number;
  /** Estimated from what was streamed. */
  outputTokens: number;
  /** What the provider has reported usage for. Some APIs count a reply's input as it begins, and its output as it ends. */
  paid: 'nothing' | 'input' | 'all';
  reserved?: { size: StepSize; reservation: Reservation; permit: Permit; produced?: Produced };
}

/**
 * Counts one `start` of a provider, step by step, and stops it when it passes a budget. A provider that makes its own
 * model calls asks first, with `reserve`. Any other tells afterwards, with `begin`, `toolCall` and `spend`.
 */
export class Meter {
  price: Price | undefined;
  isOnSubscription = false;
  private readonly streamed: StreamedText;
  private readonly retries: StepRetries;
  private step: OpenStep | undefined;
  private closeAccount: () => void;

  constructor(
    private readonly child: MeteredChild,
    private readonly turn: MeteredTurn,
    private readonly parts: MeterParts,
  ) {
    this.streamed = new StreamedText(parts.redact, (progress) => child.progress(progress));
    this.retries = new StepRetries(child.id, parts.log);
    this.price = turn.price;
    this.closeAccount = turn.account.open();
  }

  private get isStopping(): boolean {
    return this.child.status.stop !== undefined;
  }

  begin(): void {
    this.flush();
    if (!this.mayStep()) return;
    this.step = { inputTokens: this.child.status.contextTokens, outputTokens: 0, paid: 'nothing' };
    this.charge({ inputTokens: 0, outputTokens: 0 }, 1);
    this.child.progress({ type: 'step' });
  }

  stream(text: string): void {
    if (!this.step) this.begin();
    if (!this.step) return;
    this.streamed.add(text);
    this.grow(estimateText(text));
  }

  /** Output that is not text. */
  write(tokens: number): void {
    if (!this.step) this.begin();
    this.grow(tokens);
  }

  /** Takes the final answer that the provider returned, which may differ from what it streamed. */
  conclude(output: string): void {
    if (output === (this.streamed.text || this.child.status.output)) return;
    this.flush();
    this.stream(output);
  }

  restart(): void {
    this.streamed.restart();
  }

  toolCall(call: ToolCall): void {
    if (!this.step) this.begin();
    this.flush(call);
  }

  spend(counts: TokenCounts): void {
    const { inputTokens, outputTokens, cachedTokens = 0, cost = 0 } = counts;
    if (![inputTokens, outputTokens, cachedTokens, cost].every(Number.isFinite)) {
      throw new TypeError('A usage event needs inputTokens and outputTokens, as numbers.');
    }
    if (!this.step) this.begin();
    if (this.step && this.step.paid !== 'all') this.step.paid = outputTokens > 1 ? 'all' : 'input';
    this.charge(counts, 0);
    this.stopIfShort(this.turn.account.short(NOTHING));
  }

  async reserve(request: StepRequest): Promise<Step | undefined> {
    const { child, turn } = this;
    const { signal, past, account } = turn;
    // There is text left over only if the step's host died under it.
    this.restart();
    if (!this.mayStep()) return undefined;
    if (this.retries.delayMs > 0) await sleep(this.retries.delayMs, signal, this.parts.clock);
    const isCapped = account.caps.length > 0;
    if (isCapped) await this.waitForEarlierTasks(request);
    const input = turn.takeMail();
    const size = this.sizeOf(request, estimateContent(input ?? []));
    // Whatever came before is stored first, so that a crash can cost no more than this one step.
    await child.stored;

    const permit = await turn.takePermit();
    const reservation = await account.reserve(size, {
      past,
      signal,
      wait: (work) => turn.waitUntimed(work, 'keeps its slot'),
    });
    if (reservation instanceof Allowance) this.stopIfShort(reservation);
    else if (signal.aborted) reservation?.release();
    else if (reservation && permit) {
      const reserved = { size, reservation, permit };
      const step: Required<OpenStep> = { inputTokens: size.inputTokens, outputTokens: 0, paid: 'nothing', reserved };
      this.step = step;
      child.progress({ type: 'step' });
      return {
        input,
        outputLimit: reservation.loweredBy && reservation.outputTokens,
        isShare: reservation.isShare,
        isCapped,
        isWatched: child.isWatched,
        growsFrom: reservation.grow && this.growReservation(reservation, 0),
        grow: (outputTokens) => (this.step === step ? this.growReservation(reservation, outputTokens) : 0),
        cutOff: (produced) => void Object.assign(reserved, { produced }),
        finish: (reply, arrival) => void (this.step === step && this.finish(step, reply, arrival)),
        spent: (usage) => void (this.step === step && this.spent(step, usage)),
        fail: (failure) => (this.step === step ? this.fail(step, failure, request.maxRetries) : modelFailed(failure)),
      };
    }
    permit?.dropped();
    return undefined;
  }

  /** The open step will be made again after an outage. If nothing came of it, it does not count against maxSteps. */
  turnedAway(): void {
    if (this.step?.outputTokens === 0) this.charge({ inputTokens: 0, outputTokens: 0 }, -1);
  }

  /** The provider has returned, or was given up on. Text that a suspension cut off is not an answer, and is dropped. */
  close(): void {
    if (this.isStopping) this.streamed.cutOff();
    if (this.isStopping || !this.turn.signal.aborted) this.flush();
    this.endOpenStep();
    this.closeAccount();
  }

  private sizeOf(request: StepRequest, mailTokens: number): StepSize {
    const { inputTokens, uncounted, showsOutput, outputLimit, likelyOutput = outputLimit } = request;
    return {
      inputTokens: inputTokens + mailTokens,
      uncounted: uncounted && { ...uncounted, tokens: uncounted.tokens + mailTokens },
      showsOutput,
      outputLimit,
      likelyOutput,
      price: this.price,
    };
  }

  /** Meanwhile it holds no slot, which an earlier task's children may need, and counts for no share of a cap. */
  private async waitForEarlierTasks(request: StepRequest): Promise<void> {
    const { turn } = this;
    const { likelyInput, meanOutput } = turn.past.forecast(this.sizeOf(request, 0));
    const earlierTasks = turn.waitForEarlierTasks(worstCase(likelyInput, meanOutput, this.price));
    if (!earlierTasks) return;
    this.closeAccount();
    this.closeAccount = () => {};
    await turn.waitUntimed(earlierTasks, 'gives up its slot');
    if (!turn.signal.aborted) this.closeAccount = turn.account.open();
  }

  /** The provider's figures are estimates, and the reservation's are the backend's tokens. */
  private growReservation({ grow, outputTokens: limit }: Reservation, outputTokens: number): number {
    const rate = this.turn.past.worstOutputRate;
    const reserved = grow?.(Math.ceil(outputTokens * rate)) ?? limit;
    // The backend itself ends a reply at its limit.
    return reserved >= limit ? Number.MAX_SAFE_INTEGER : Math.floor(reserved / rate);
  }

  /** Records the text so far, and the tool calls that follow it. */
  private flush(...calls: ToolCall[]): void {
    const { text } = this.streamed;
    const content = [...(text ? textBlocks(text) : []), ...calls];
    if (content.length === 0) return;
    this.streamed.end();
    this.recordReply(content);
    this.grow(estimateContent(calls));
  }

  private finish(step: Required<OpenStep>, reply: Reply, arrival: Arrival | undefined): void {
    const { content, finish } = reply;
    const shownTokens = content.reduce((sum, block) => sum + likelyTokens(textIn(block)), 0);
    const counts = reply.usage ?? {
      inputTokens: this.turn.past.forecast(step.reserved.size).likelyInput,
      outputTokens: shownTokens,
      estimated: true,
    };
    const usage = toUsage(counts, this.price, 1);
    this.recordReply(this.streamed.endWith(content, finish === 'stop'), usage);
    this.served(step, { usage: counts, shownTokens, arrival });
    const cap = finish === 'length' && step.reserved.reservation.loweredBy;
    if (finish !== 'stop') this.turn.fail(cap ? outOfAllowance(cap, this.child.id) : unfinished(reply));
  }

  private recordReply(content: ReplyBlock[], usage?: Usage): void {
    this.child.record({ type: 'reply', content, ...(usage && { usage }) });
    for (const call of callsOf(content))
      this.child.progress({ type: 'tool-call', callId: call.id, name: call.name, arguments: call.arguments });
  }

  private spent(step: Required<OpenStep>, usage: TokenCounts): void {
    this.charge(usage, 1);
    this.served(step, { usage });
  }

  private served({ reserved }: Required<OpenStep>, served: ServedStep): void {
    this.step = undefined;
    this.retries.reset();
    this.turn.afterStep();
    reserved.reservation.release(served);
    reserved.permit.served();
  }

  private fail(step: Required<OpenStep>, failure: ModelFailure, maxRetries: number): TurnOutcome | undefined {
    const { reservation, permit } = step.reserved;
    const { kind, billed, usage } = failure;
    this.step = undefined;
    if (usage || billed) this.charge(usage ?? this.unpaid(step), 0);
    reservation.release(usage && { usage, wasCut: usage.outputTokens >= reservation.outputTokens });
    this.child.progress({ type: 'step-failed', kind });
    this.restart();
    return this.retries.afterFailure(failure, permit, maxRetries);
  }

  /** Charges an estimate if the step's usage never came. */
  private endOpenStep(): void {
    const { step } = this;
    if (!step) return;
    this.step = undefined;
    // A step that will be made again after a suspension or a crash is paid for, but does not count against maxSteps.
    const isHalfPaid = step.paid === 'input' && step.outputTokens > 0 && this.turn.signal.aborted;
    if (step.reserved || step.paid === 'nothing' || isHalfPaid)
      this.charge(this.unpaid(step), Number(step.reserved !== undefined && this.isStopping));
    step.reserved?.reservation.release();
    step.reserved?.permit.dropped();
  }

  /** An estimate of what a step has used and no count has covered. */
  private unpaid({ inputTokens, outputTokens, paid, reserved }: OpenStep): TokenCounts {
    if (!reserved) return { inputTokens: paid === 'nothing' ? inputTokens : 0, outputTokens, estimated: true };
    const { past, account } = this.turn;
    const { size, reservation } = reserved;
    // A host that has died cannot tell what it saw besides the text.
    const { produced = { outputTokens: Math.max(outputTokens, past.meanOutput), isPartlyHidden: false } } = reserved;
    return past.estimateCutOff({ ...size, outputLimit: reservation.outputTokens }, produced, account.caps.length > 0);
  }

  /** Stops a step that streams past what it can pay for. One whose output limit a cap has lowered cannot do that. */
  private grow(outputTokens: number): void {
    const { step } = this;
    if (!step) return;
    step.outputTokens += outputTokens;
    const { loweredBy, outputTokens: limit = -1 } = step.reserved?.reservation ?? {};
    if (step.paid === 'all' || loweredBy || step.outputTokens <= limit) return;
    this.stopIfShort(this.turn.account.short(amountOf(toUsage(this.unpaid(step), this.price, 0))));
  }

  private charge(counts: TokenCounts, steps: number): void {
    const usage = toUsage(counts, this.price, steps, this.child.status.turnUsage);
    if (this.isOnSubscription) usage.subscriptionCost = usage.cost;
    this.child.record({ type: 'usage', usage });
  }

  /** Ends the step before, and stops the turn if it cannot afford another. */
  private mayStep(): boolean {
    const { turn } = this;
    this.endOpenStep();
    if (this.child.status.turnUsage.steps >= turn.maxSteps) turn.fail(outOfSteps(turn.maxSteps));
    else this.stopIfShort(turn.account.exhausted);
    return !turn.signal.aborted;
  }

  private stopIfShort(allowance: Allowance | undefined): void {
    if (allowance) this.turn.fail(outOfAllowance(allowance, this.child.id));
  }
}
