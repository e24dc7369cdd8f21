import { Conversation, type ConversationData } from '../../src/contract/conversation.js';
import { callsOf, type ToolCall } from '../../src/contract/message.js';
import type { Reply } from '../../src/contract/model.js';
import type { Assignment, FromThread, Grant, JobEnd, Recipe, ToAgent, ToJob } from '../protocol.js';
import { Job, type JobServices } from './job.js';
import type { PreparedModel } from './prepared-model.js';
import { Repeats } from './repeats.js';
import { Steps } from './steps.js';

/** Streamed text is passed on this often. A reply that is done sooner travels whole, once. */
const TEXT_INTERVAL_MS = 50;

export interface PreparedRecipe extends Recipe {
  prepared: PreparedModel;
}

/** A child's model calls. The host keeps the conversation, so that a thread is sent only the calls that it must run. */
export class RunJob extends Job {
  private readonly conversation: Conversation;
  private readonly steps: Steps;
  private readonly repeats = new Repeats();
  private onGrant: ((grant: Grant) => void) | undefined;
  private readonly calling = new AbortController();
  private isCalling = false;
  private calls: ToolCall[] = [];
  /** Whether the thread has nothing to clear up, as of its last word. */
  private isClean = true;
  private text = '';
  private textTimer: NodeJS.Timeout | undefined;

  constructor(
    id: number,
    services: JobServices,
    private readonly recipe: PreparedRecipe,
    private readonly assignment: Assignment,
    data: ConversationData,
  ) {
    super(id, services, assignment.memoryMb);
    this.conversation = new Conversation(data);
    this.steps = new Steps(this.conversation, recipe.prepared, {
      signal: this.calling.signal,
      onText: this.onText,
      send: (message) => {
        this.flushText();
        this.send(message);
      },
      reserve: (size) =>
        new Promise((resolve) => {
          this.onGrant = resolve;
          this.send({ type: 'reserve', ...size });
        }),
    });
  }

  run(): void {
    this.calls = this.conversation.pending;
    this.start();
    if (this.calls.length > 0) this.release();
    else void this.step();
  }

  override receive(message: ToJob): void {
    if (this.isStopping) return;
    if (message.type === 'grant') this.onGrant?.(message);
    else if (message.type === 'stored') this.release();
    else if (message.type === 'answer') this.tell(message);
    else {
      this.hangUp();
      super.receive(message);
    }
  }

  override hear(message: FromThread): void {
    super.hear(message);
    if (message.type === 'event') this.send(message);
    if (this.isStopping) return;
    if (message.type === 'call') this.send(message);
    else if (message.type === 'step') {
      this.isClean = message.clean;
      void this.step();
    } else if (message.type === 'result') {
      const call = this.calls.find(({ id }) => id === message.result.callId) as ToolCall;
      const result = this.repeats.check(call, this.services.redact(message.result));
      this.conversation.addResult(result);
      this.send({ type: 'event', event: { type: 'tool-result', result } });
    }
  }

  override end(end: JobEnd, clean: boolean): void {
    this.hangUp();
    super.end(end, clean);
  }

  private async step(): Promise<void> {
    this.inToolSince = undefined;
    const cause = this.repeats.nextStep();
    if (cause) return this.end({ type: 'repeating', cause }, this.isClean);
    this.isCalling = true;
    try {
      const reply = await this.steps.next();
      this.isCalling = false;
      if (!this.isStopping) this.replied(reply);
    } catch (error) {
      if (!this.isStopping) this.died(error);
    }
  }

  private replied(reply: Reply): void {
    this.text = '';
    this.flushText();
    this.calls = reply.finish === 'stop' ? callsOf(reply.content) : [];
    // A step is stored before any tool of it runs that may not run twice. For the rest it is enough that the
    // supervisor knows of them, so that it can tell who was inside a tool should this process die.
    const awaitsStore = this.calls.some(({ name }) =>
      this.recipe.tools.some((tool) => tool.name === name && !tool.readOnly),
    );
    const isFinal = this.calls.length === 0;
    this.send({ type: 'reply', reply, awaitsStore }, awaitsStore || isFinal ? undefined : () => this.release());
    if (isFinal) this.release();
  }

  /** Waking a thread costs more than a step does, so it is woken only to run calls or to clear up. */
  private release(): void {
    const { calls, assignment, recipe } = this;
    if (this.isStopping) return;
    this.heardAt = performance.now();
    if (calls.length > 0) this.inToolSince = this.heardAt;
    if (calls.length === 0 && this.isClean) this.end({ type: 'answered' }, true);
    else if (this.task) this.tell({ type: 'calls', calls });
    else this.assign({ type: 'run', assignment, toolbox: recipe.toolbox, pending: calls });
  }

  private tell(message: ToAgent): void {
    if (!this.isStopping) this.thread?.send(message);
  }

  private readonly onText = (text: string): void => {
    this.text += text;
    this.textTimer ??= setTimeout(() => this.flushText(), TEXT_INTERVAL_MS);
  };

  private flushText(): void {
    clearTimeout(this.textTimer);
    if (this.text) this.send({ type: 'event', event: { type: 'text', text: this.text } });
    this.text = '';
    this.textTimer = undefined;
  }

  private hangUp(): void {
    this.flushText();
    if (this.isCalling) this.calling.abort();
  }
}
