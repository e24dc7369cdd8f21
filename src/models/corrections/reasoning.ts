import { createHash } from 'node:crypto';
import type { Message, ReplyBlock } from '../../contract/message.js';
import { once } from '../history.js';

const MAX_REFUSED = 10_000;

const hash = (text: string): string => createHash('sha256').update(text).digest('base64');
const digestOf = once((message) => hash(JSON.stringify(message)));
const signedBlocks = (message: Message): ReplyBlock[] =>
  message.role === 'assistant' ? message.content.filter(({ opaque }) => opaque !== undefined) : [];
const lastSigned = (messages: readonly Message[]): number =>
  messages.findLastIndex((message) => signedBlocks(message).length > 0);

const unsigned = once((message): Message => {
  if (message.role !== 'assistant') return message;
  const content = message.content.flatMap(({ opaque, ...block }) => (block.type === 'reasoning' ? [] : block));
  return { role: 'assistant', content };
});

function fingerprints(messages: readonly Message[]): string[] {
  const prints = [''];
  for (const message of messages) prints.push(hash(prints.at(-1) + digestOf(message)));
  return prints;
}

/**
 * Leaves out reasoning that the backend no longer takes. A refusal is remembered by the content of the history, so
 * it holds for later steps and for forks that begin alike, but not for a parent whose own history is unchanged.
 * Nothing is hashed until the first refusal.
 */
export class RefusedReasoning {
  private readonly refused = new Set<string>();
  /** The history that each block followed, kept once the server has refused a block for a changed history. */
  private bindings: WeakMap<ReplyBlock, string | undefined> | undefined;

  without(messages: readonly Message[]): readonly Message[] {
    if (this.refused.size === 0) return messages;
    const prints = fingerprints(messages);
    if (this.rebind(messages, prints)) this.remember(prints[lastSigned(messages) + 1] as string);
    const end = prints.findLastIndex((print) => this.refused.has(print));
    return messages.map((message, index) => (index < end ? unsigned(message) : message));
  }

  /** Says whether the next request will differ from `sent`, which is what `without` made of `messages`. */
  refuse(messages: readonly Message[], sent: readonly Message[], isBound: boolean): boolean {
    const last = lastSigned(sent);
    if (last < 0) return false;
    if (isBound) this.bindings ??= new WeakMap();
    this.remember(fingerprints(messages)[last + 1] as string);
    return true;
  }

  replied(messages: readonly Message[], content: ReplyBlock[]): void {
    if (!this.bindings) return;
    const print = fingerprints(messages).at(-1);
    for (const block of content) this.bindings.set(block, print);
  }

  /** Says whether the history before some block has changed, which saves the request that would find it out. */
  private rebind(messages: readonly Message[], prints: string[]): boolean {
    const { bindings } = this;
    if (!bindings) return false;
    let hasChanged = false;
    for (const [index, message] of messages.entries()) {
      for (const block of signedBlocks(message)) {
        hasChanged ||= bindings.has(block) && bindings.get(block) !== prints[index];
        bindings.set(block, prints[index]);
      }
    }
    return hasChanged;
  }

  private remember(print: string): void {
    this.refused.add(print);
    if (this.refused.size > MAX_REFUSED) this.refused.delete(this.refused.values().next().value as string);
  }
}
