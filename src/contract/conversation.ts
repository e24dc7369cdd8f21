import type { ChildEvent } from './log.js';
import { callsOf, type InputBlock, type Message, type ReplyBlock, type ToolCall, type ToolResult } from './message.js';

const UNANSWERED = 'The turn was stopped before this call returned. It may or may not have taken effect.';
const DROPPED = '[This output was dropped to make room. Call the tool again if you still need it.]';

/** A conversation as plain data, to send to another process. */
export interface ConversationData {
  messages: Message[];
  /** Results so far for the calls of the last reply. */
  results: ToolResult[];
  /** How many of the messages a fork inherited. */
  inherited: number;
}

/** What a model sees of a log. Pool hosts and the store build it by the same rules, so a replay sends the same bytes. */
export class Conversation {
  /** How many messages there are up to the input of the latest turn, where a new attempt starts from. */
  private turnStart = 0;
  private turnIsOpen = false;

  constructor(readonly data: ConversationData = { messages: [], results: [], inherited: 0 }) {}

  get messages(): readonly Message[] {
    return this.data.messages;
  }

  /** The calls of the last reply that have no result yet. */
  get pending(): ToolCall[] {
    return this.calls.filter(({ id }) => !this.data.results.some(({ callId }) => callId === id));
  }

  /** Whether the last message is a final answer. */
  get answered(): boolean {
    return this.data.messages.at(-1)?.role === 'assistant' && this.calls.length === 0;
  }

  private get calls(): ToolCall[] {
    const last = this.data.messages.at(-1);
    return last?.role === 'assistant' ? callsOf(last.content) : [];
  }

  apply(event: ChildEvent): void {
    switch (event.type) {
      case 'seed':
        this.data.messages = [...event.messages];
        this.closeStep();
        this.data.inherited = this.data.messages.length;
        break;
      case 'input':
        this.addInput(event.content);
        if (!this.turnIsOpen) this.turnStart = this.data.messages.length;
        this.turnIsOpen = true;
        break;
      case 'result':
        this.turnIsOpen = false;
        break;
      case 'reply':
        this.addReply(event.content);
        break;
      case 'tool-result':
        this.addResult(event.result);
        break;
      case 'shortened':
        this.shorten(event.keep);
        break;
      case 'fallback':
      case 'retry':
        this.data.messages.length = this.turnStart;
        this.turnIsOpen = true;
        this.data.results = [];
        break;
    }
  }

  /** A conversation that inherits all of this one. */
  fork(): Conversation {
    this.closeStep();
    return new Conversation({ messages: [...this.messages], results: [], inherited: this.messages.length });
  }

  addInput(content: InputBlock[]): void {
    this.closeStep();
    this.data.messages.push({ role: 'user', content });
  }

  /** An external agent reports the calls of one step one by one, so a reply that still awaits results can grow. */
  addReply(content: ReplyBlock[]): void {
    const earlier = this.pending.length > 0 ? (this.data.messages.pop()?.content as ReplyBlock[]) : [];
    this.data.messages.push({ role: 'assistant', content: [...earlier, ...content] });
  }

  addResult(result: ToolResult): void {
    if (!this.pending.some(({ id }) => id === result.callId)) return;
    this.data.results.push(result);
    if (this.pending.length === 0) this.closeStep();
  }

  /** Drops the tool output of all but the last `keep` steps, and says whether that made anything shorter. */
  shorten(keep: number): boolean {
    const { messages } = this.data;
    const isLong = ({ content }: ToolResult): boolean => content.length > DROPPED.length;
    let steps = 0;
    let shortened = false;
    for (let index = messages.length - 1; index >= 0; index--) {
      const message = messages[index];
      if (message?.role !== 'tool' || ++steps <= keep || !message.content.some(isLong)) continue;
      const content = message.content.map((result) => (isLong(result) ? { ...result, content: DROPPED } : result));
      messages[index] = { role: 'tool', content };
      shortened = true;
    }
    return shortened;
  }

  /** No vendor accepts a call without its result. */
  private closeStep(): void {
    const { results } = this.data;
    const content = this.calls.map(
      ({ id, name }) =>
        results.find(({ callId }) => callId === id) ?? { callId: id, name, content: UNANSWERED, isError: true },
    );
    if (content.length > 0) this.data.messages.push({ role: 'tool', content });
    this.data.results = [];
  }
}

/** What a child's model sees after the first `length` events, with what it inherits from its parent's log. */
export async function conversationOf(
  logs: { events(id: string, to?: number): AsyncIterable<ChildEvent> | Iterable<ChildEvent> },
  id: string,
  length?: number,
): Promise<Conversation> {
  let conversation = new Conversation();
  for await (const event of logs.events(id, length)) {
    if (event.type === 'descriptor' && event.descriptor.parentSession && event.descriptor.seedLength > 0) {
      conversation = (await conversationOf(logs, event.descriptor.parentSession, event.descriptor.seedLength)).fork();
    }
    conversation.apply(event);
  }
  return conversation;
}
