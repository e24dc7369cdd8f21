import { type Message, textBlocks } from '../../../src/contract/message.js';
import type { ModelFailure, Reply } from '../../../src/contract/model.js';
import { type TokenCounts, tokensOf } from '../../../src/contract/usage.js';
import { ModelError } from '../../../src/models/model.js';
import { type Counted, cutPrompt, padded } from './cut-prompt.js';
import type { PreparedModel } from './prepared-model.js';

/** Sends messages only to have them counted, or refused. It throws only a failure that leaves the question open. */
export type Probe = (messages: readonly Message[]) => Promise<Partial<ModelFailure>>;

/** Checks one child's replies for the two cuts that local servers make without a word: of the prompt, and of the reply. */
export class HiddenCuts {
  private last: Counted | undefined;

  constructor(
    private readonly model: PreparedModel,
    private readonly probe: Probe,
  ) {}

  /** Earlier counts no longer say anything of the next request. */
  historyChanged(): void {
    this.last = undefined;
  }

  /** Gives the reply with its true finish, or throws a `ModelError` if the prompt was cut. */
  async check(messages: readonly Message[], reply: Reply): Promise<Reply> {
    const { usage } = reply;
    if (!usage?.inputTokens) return reply;
    await this.checkPrompt({ messages: [...messages], tokens: usage.inputTokens });
    const isDoubtful = reply.finish === 'stop' && this.model.limits.mayHaveFilledWindow(tokensOf(usage));
    return isDoubtful && (await this.isFull(messages, usage)) ? { ...reply, finish: 'window' } : reply;
  }

  private async checkPrompt(counted: Counted): Promise<void> {
    const { cutCheck } = this.model;
    const { messages, tokens } = counted;
    // When the user speaks again, vendors stop counting the reasoning that came before.
    const before = messages.at(-1)?.role === 'user' && hasReasoning(messages) ? undefined : this.last;
    if (cutCheck.doubts(counted, before)) {
      const { usage } = await this.probe(padded(messages));
      if (usage && cutCheck.confirms(tokens, usage.inputTokens)) throw new ModelError(cutPrompt(tokens));
    }
    this.last = counted;
  }

  /** A window that the reply filled has no room for a little more than that, and the refusal names its size. */
  private async isFull(messages: readonly Message[], usage: TokenCounts): Promise<boolean> {
    const standIn = textBlocks('pad '.repeat(usage.outputTokens + 16));
    const { kind, sizes } = await this.probe([...messages, { role: 'user', content: standIn }]);
    return kind === 'context' && (sizes?.window ?? 0) <= tokensOf(usage) + 1;
  }
}

const hasReasoning = (messages: readonly Message[]): boolean =>
  messages.some((message) => message.role === 'assistant' && message.content.some(({ type }) => type === 'reasoning'));
