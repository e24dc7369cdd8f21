import type { Refusal } from '../../../src/contract/batch.js';
import type { Conversation } from '../../../src/contract/conversation.js';
import { USUAL_REPLY } from '../../../src/contract/limits.js';
import { type Message, textOf } from '../../../src/contract/message.js';
import type { Arrival, ModelFailure, Reply } from '../../../src/contract/model.js';
import type { TokenCounts, Uncounted } from '../../../src/contract/usage.js';
import { uncountedIn } from '../../../src/models/density.js';
import { charsFor, estimateMessages } from '../../../src/models/estimate.js';
import { type Model, type ModelCall, ModelError } from '../../../src/models/model.js';
import type { Grant, StepSize } from '../../../src/pool/protocol.js';
import { messageOf } from '../../../src/util/errors.js';
import { head } from '../../../src/util/text.js';
import type { HostAssignment } from '../assignment.js';
import { Context } from './context.js';
import { HiddenCuts } from './hidden-cuts.js';
import { hitWindow, SHORTEST_REPLY } from './limits.js';
import type { PreparedModel } from './prepared-model.js';
import { ReplyWatch, tellingBeginning } from './reply-watch.js';
import { summaryRequest, transcriptOf } from './summary.js';

/** How often one step's request is made smaller after a refusal, before that refusal stands. */
const MAX_CORRECTIONS = 12;
const MAX_SUMMARY_WORDS = 1000;

type StepChannel = Pick<HostAssignment, 'signal' | 'ask' | 'send' | 'streamText' | 'onStop'>;

/** Gets a child its model's next reply, through whatever retries, shortening and summaries that takes. */
export class Steps {
  private readonly context: Context;
  private readonly hiddenCuts: HiddenCuts;
  // Of the step in hand.
  private corrections = 0;
  private needsWholeLimit = false;
  private hasFilledWindow = false;
  /** Of the try in hand. */
  private watch: ReplyWatch | undefined;

  constructor(
    private readonly conversation: Conversation,
    private readonly model: PreparedModel,
    private readonly channel: StepChannel,
  ) {
    this.context = new Context(conversation, model.preambleTokens, model.limits);
    this.hiddenCuts = new HiddenCuts(model, (messages) => this.probe(messages));
    channel.onStop = () => this.reportCutOff();
  }

  /** The reply has been added to the conversation. Rejects once the channel's signal aborts. */
  async next(): Promise<{ reply: Reply; arrival: Arrival | undefined }> {
    this.corrections = 0;
    this.needsWholeLimit = this.hasFilledWindow = false;
    for (;;) {
      await this.makeRoom();
      const reply = await (this.model.isBatched ? this.askInBatch() : this.ask());
      if (!reply) continue;
      this.conversation.addReply(reply.content);
      this.context.measured(reply.usage);
      const arrival = this.watch?.arrival;
      this.watch = undefined;
      return { reply, arrival };
    }
  }

  /** One try. The supervisor is told of a failure, and decides whether to grant another. */
  private async ask(): Promise<Reply | undefined> {
    const { conversation, context, model } = this;
    const { counted, uncounted } = context.parts;
    const leastOutput = this.needsWholeLimit ? Number.POSITIVE_INFINITY : model.limits.leastShare;
    const grant = await this.channel.ask('reserve', this.sizeOf(context.tokens, counted, uncounted, leastOutput));
    if (grant.input) conversation.addInput(grant.input);
    const outputLimit = model.limits.outputLimit(context.room, grant.outputLimit);
    let usage: TokenCounts | undefined;
    try {
      const given = await this.watched(
        grant,
        model.call,
        this.callOf(conversation.messages, outputLimit, (text) =>
          this.channel.streamText(text, grant.isWatched || grant.isCapped),
        ),
      );
      ({ usage } = given);
      const reply = await this.hiddenCuts.check(conversation.messages, given);
      if (usage) model.limits.replied(usage);
      return reply.finish === 'length' || reply.finish === 'window' ? this.wasCut(reply, outputLimit, grant) : reply;
    } catch (error) {
      const failure = this.failureOf(error);
      if (this.watch?.hasOutgrown) this.needsWholeLimit = true;
      return this.fail({ ...failure, ...(usage && { usage }) }, () => this.canCorrect(failure, outputLimit));
    }
  }

  /** As `ask`. The reply goes straight to the log, so this settles only with the vendor's refusal of an earlier try. */
  private async askInBatch(): Promise<undefined> {
    const { conversation, context, model, channel } = this;
    const { counted, uncounted } = context.parts;
    const { input } = await channel.ask(
      'batch-step',
      this.sizeOf(context.tokens, counted, uncounted, model.limits.leastShare),
    );
    if (input) conversation.addInput(input);
    const outputLimit = model.limits.outputLimit(context.room, undefined);
    const sendInBatch = (body: string): Promise<Refusal> => channel.ask('batch-body', { body });
    try {
      // A vendor's filter refuses with an error, which has been made into a reply.
      const { reason = '' } = await model.call({ ...this.callOf(conversation.messages, outputLimit), sendInBatch });
      this.fail({ kind: 'rejected', message: reason }, () => false);
    } catch (error) {
      const failure = this.failureOf(error);
      this.fail(failure, () => this.canCorrect(failure, outputLimit));
    }
  }

  /** The window has its own estimate of the input, `contextTokens`. A cap is told what the backend has not counted. */
  private sizeOf(contextTokens: number, counted: number, uncounted: Uncounted, leastOutput: number): StepSize {
    const { limits, showsOutput } = this.model;
    const outputLimit = limits.longestReply(this.context.roomAfter(contextTokens));
    const likelyOutput = Math.min(leastOutput, outputLimit);
    const inputTokens = counted + uncounted.tokens;
    return { inputTokens, uncounted, showsOutput, outputLimit, likelyOutput };
  }

  private callOf(messages: readonly Message[], outputLimit: number | undefined, onText = ignore): ModelCall {
    const inherited = messages === this.conversation.messages ? this.conversation.data.inherited : 0;
    return { messages, inherited, outputLimit, signal: this.channel.signal, onText };
  }

  private watched(grant: Grant, model: Model, call: ModelCall): Promise<Reply> {
    const grow = (outputTokens: number): Promise<number> => this.channel.ask('grow', { outputTokens });
    this.watch = new ReplyWatch(grant, grow, this.model.reasonsSilently);
    return this.watch.call(
      grant.tellsBeginning ? tellingBeginning(model, () => this.channel.send({ type: 'began' })) : model,
      call,
    );
  }

  private reportCutOff(): void {
    if (this.watch) this.channel.send({ type: 'cut-off', produced: this.watch.produced });
    this.watch = undefined;
  }

  private failureOf(error: unknown): ModelFailure {
    this.channel.signal.throwIfAborted();
    return error instanceof ModelError ? error.failure : { kind: 'rejected', message: messageOf(error) };
  }

  private fail(failure: ModelFailure, canCorrect: () => boolean): undefined {
    const corrected = (failure.corrected || canCorrect()) && ++this.corrections <= MAX_CORRECTIONS;
    this.reportCutOff();
    this.channel.send({ type: 'failure', failure: { ...failure, corrected } });
  }

  private canCorrect(failure: ModelFailure, sent: number | undefined): boolean {
    const { context, model } = this;
    if (model.limits.refused(failure, sent)) return true;
    if (failure.kind !== 'context') return false;
    context.overflowed(failure.sizes ?? {}, sent);
    return (
      context.remedy() !== undefined || (sent !== undefined && context.room >= SHORTEST_REPLY && context.room < sent)
    );
  }

  /** Gives the reply with its true cause, or nothing if another try has more room. */
  private wasCut(reply: Reply, sent: number | undefined, grant: Grant): Reply | undefined {
    const { context } = this;
    const { usage } = reply;
    const again = (kind: ModelFailure['kind']): undefined =>
      this.fail({ kind, message: 'The reply was cut short.', billed: true, usage }, () => true);

    if (reply.finish === 'window' || (sent ?? 0) >= context.room || (usage && hitWindow(usage, sent, context.window))) {
      if (this.hasFilledWindow || !usage) return { ...reply, finish: 'window' };
      this.hasFilledWindow = true;
      context.filledUp(usage);
      return context.remedy() ? again('context') : { ...reply, finish: 'window' };
    }
    if (grant.isShare) {
      this.needsWholeLimit = true;
      return again('transient');
    }
    return this.model.limits.isSetByUser
      ? reply
      : { ...reply, reason: reply.reason ?? "at its own or its server's limit" };
  }

  /** A refusal or a broken reply is an answer too: the tiny limit may cause either, and the step itself was served. */
  private async probe(messages: readonly Message[]): Promise<Partial<ModelFailure>> {
    const answer = await this.model.call(this.callOf(messages, SHORTEST_REPLY)).catch((error: unknown) => {
      const failure = this.failureOf(error);
      if (failure.usage || failure.kind === 'rejected' || failure.kind === 'context') return failure;
      throw error;
    });
    if (answer.usage) this.channel.send({ type: 'event', event: { type: 'usage', ...answer.usage } });
    return answer;
  }

  private async makeRoom(): Promise<void> {
    const { context, conversation, channel } = this;
    for (let remedy = context.remedy(); remedy; remedy = context.remedy()) {
      const event =
        'shortening' in remedy
          ? ({ type: 'shortened', ...remedy.shortening } as const)
          : ({ type: 'summary', text: await this.summarise(remedy.summarise), replaces: remedy.summarise } as const);
      context.change(() => conversation.apply(event));
      channel.send({ type: 'event', event });
      this.hiddenCuts.historyChanged();
    }
  }

  /** Each request is a step of its own, and takes as much of the transcript as half the window holds. */
  private async summarise(count: number): Promise<string> {
    const { context, model, channel } = this;
    const messages = this.conversation.messages.slice(0, count);
    let rest = transcriptOf(messages);
    const density =
      (context.sizeOf(messages) / estimateMessages(messages)) * (Buffer.byteLength(rest) / (rest.length || 1));
    let partChars = charsFor(context.window / 2 / Math.max(1, density));
    const words = Math.min(MAX_SUMMARY_WORDS, Math.ceil(context.window / 25));
    let summary = '';
    do {
      const part = head(rest, partChars);
      const request = [summaryRequest(part, summary, words)];
      const inputTokens = context.sizeOf(request);
      const grant = await channel.ask('reserve', this.sizeOf(inputTokens, 0, uncountedIn(request), USUAL_REPLY));
      if (grant.input) this.conversation.addInput(grant.input);
      const outputLimit = model.limits.outputLimit(context.roomAfter(inputTokens), grant.outputLimit);
      try {
        const { content, finish, usage } = await this.watched(
          grant,
          model.summarise,
          this.callOf(request, outputLimit),
        );
        const text = textOf(content).trim();
        if (!text || finish === 'refusal') throw new ModelError({ ...NO_SUMMARY, usage });
        this.watch = undefined;
        channel.send({
          type: 'spent',
          usage: usage ?? {
            inputTokens,
            outputTokens: estimateMessages([{ role: 'assistant', content }]),
            estimated: true,
          },
        });
        // A model that ignores the length would fill the context again.
        summary = head(text, charsFor(Math.min(context.window / 10, words * 3) / Math.max(1, density)));
        rest = rest.slice(part.length);
      } catch (error) {
        const failure = this.failureOf(error);
        if (failure.kind === 'context') partChars = Math.ceil(part.length / 2);
        this.fail(failure, () => model.limits.refused(failure, outputLimit) || failure.kind === 'context');
      }
    } while (rest || !summary);
    return summary;
  }
}

const NO_SUMMARY: ModelFailure = {
  kind: 'transient',
  message: 'The context is full, and the model gave no summary of its work so far.',
  billed: true,
};

const ignore = (_: string): void => {};
