import { WeakCache } from '../util/weak-cache.js';
import type { CheckBriefing, ChildEvent } from './log.js';
import {
  callsOf,
  type InputBlock,
  type Message,
  type ReplyBlock,
  type ToolCall,
  type ToolResult,
  textBlocks,
} from './message.js';
import { shorten } from './shortening.js';
import type { ToolDefinition } from './tool.js';

const UNANSWERED = 'The turn was stopped before this call returned. It may or may not have taken effect.';
const SUMMARISED = 'Your context was full, so this summary stands in for your earlier steps. Go on from it.';

export interface ConversationData {
  messages: Message[];
  results: ToolResult[];
  inherited: number;
  /** The place of the message that opened the latest turn. */
  task: number;
}

export const withBriefing = (task: InputBlock[], briefing: CheckBriefing | undefined): InputBlock[] =>
  briefing && !briefing.isShared ? [...task, ...textBlocks(`\n\n${briefing.text}`)] : task;

/** What a model sees of a log. Pool hosts and the store build it by the same rules, so a replay sends the same bytes. */
export class Conversation {
  /** What it inherits from. While that is kept alive, its siblings find it in a cache. */
  source: object | undefined;
  /** Where a new attempt at the latest turn starts from, once a summary has replaced that. */
  private turnStart: ConversationData | undefined;
  private turnIsOpen = false;
  /** The last reply was accepted as the turn's answer. */
  private isAccepted = false;

  constructor(readonly data: ConversationData = { messages: [], results: [], inherited: 0, task: 0 }) {}

  get messages(): readonly Message[] {
    return this.data.messages;
  }

  get pending(): ToolCall[] {
    return this.calls.filter(({ id }) => !this.data.results.some(({ callId }) => callId === id));
  }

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
        this.source = event.messages;
        this.data.messages = [...event.messages];
        this.closeStep();
        this.data.inherited = this.data.messages.length;
        break;
      case 'input':
        this.addInput(event.content);
        if (!this.turnIsOpen) {
          this.data.task = this.data.messages.length - 1;
          this.turnStart = undefined;
        }
        this.turnIsOpen = true;
        break;
      case 'result':
        this.turnIsOpen = false;
        break;
      case 'reply':
        this.addReply(event.content);
        this.isAccepted = false;
        break;
      case 'answered':
        this.isAccepted = true;
        break;
      case 'tool-result':
        this.addResult(event.result);
        break;
      case 'shared': {
        const task = this.data.messages[this.data.task];
        if (task?.role === 'user') this.data.messages[this.data.task] = { ...task, shared: event.head };
        break;
      }
      case 'briefed':
        this.addToTask(withBriefing([], event));
        break;
      case 'earlier-tasks':
        this.addToTask(event.content);
        break;
      case 'told':
        if (event.isInTask) this.addToTask(event.content);
        else this.addInput(event.content);
        break;
      case 'shortened':
        this.data.messages = shorten(this.messages, event);
        break;
      case 'summary':
        this.summarise(event.text, event.replaces);
        break;
      case 'fallback':
      case 'retry':
        if ('goesOn' in event) this.reopenLastStep(event.descriptor.profile.tools);
        else this.restartTurn();
        if ('prompt' in event && event.prompt)
          this.data.messages[this.data.task] = { role: 'user', content: event.prompt };
        this.turnIsOpen = true;
        break;
    }
  }

  fork(): Conversation {
    this.closeStep();
    return new Conversation({
      ...this.data,
      messages: [...this.messages],
      results: [],
      inherited: this.messages.length,
    });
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

  private addToTask(more: InputBlock[]): void {
    const task = this.data.messages[this.data.task];
    if (task?.role === 'user') this.data.messages[this.data.task] = { ...task, content: [...task.content, ...more] };
  }

  private summarise(text: string, replaces: number): void {
    const { messages, task } = this.data;
    this.turnStart ??= this.untilTask();
    const summary: Message = { role: 'user', content: textBlocks(`${SUMMARISED}\n\n<summary>\n${text}\n</summary>`) };
    const kept = task < replaces ? messages.slice(task, task + 1) : [];
    this.data.messages = [...kept, summary, ...messages.slice(replaces)];
    this.data.task = task < replaces ? 0 : task - replaces + 1;
    this.data.inherited = 0;
  }

  private restartTurn(): void {
    Object.assign(this.data, this.turnStart ?? this.untilTask());
    this.turnStart = undefined;
  }

  /** A reply that was cut off or refused is asked for again. So are children's results, since those children go on too. */
  private reopenLastStep(tools: readonly ToolDefinition[]): void {
    const { data } = this;
    const last = data.messages.at(-1);
    if (last?.role === 'tool') data.results = last.content;
    if (last?.role === 'tool' || (this.answered && !this.isAccepted)) data.messages = data.messages.slice(0, -1);
    data.results = data.results.filter((result) => !tools.some(({ name, waits }) => waits && name === result.name));
    if (this.pending.length === 0) this.closeStep();
  }

  private untilTask(): ConversationData {
    return { ...this.data, messages: this.messages.slice(0, this.data.task + 1), results: [] };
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

interface Logs {
  events(id: string, to?: number): AsyncIterable<ChildEvent> | Iterable<ChildEvent>;
}

/** So that the forks of one parent read its log once, and share its messages. */
const inheritances = new WeakMap<Logs, WeakCache<Promise<Conversation>>>();

/** What a child's model sees after the first `length` events, with what it inherits from its parent's log. */
export async function conversationOf(logs: Logs, id: string, length?: number): Promise<Conversation> {
  let conversation = new Conversation();
  for await (const event of logs.events(id, length)) {
    if (event.type === 'descriptor' && event.descriptor.parentSession && event.descriptor.seedLength > 0) {
      const { parentSession, seedLength } = event.descriptor;
      const known = inheritances.get(logs) ?? new WeakCache();
      inheritances.set(logs, known);
      const parent = known.get(`${parentSession} ${seedLength}`, () => conversationOf(logs, parentSession, seedLength));
      conversation = (await parent).fork();
      conversation.source = parent;
    }
    conversation.apply(event);
  }
  return conversation;
}
