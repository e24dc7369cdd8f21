import type { SessionUpdate, ToolCallUpdate, UsageUpdate } from '@agentclientprotocol/sdk';
import type { Metered } from '../../src/contract/acp-extensions.js';
import type { Recorder } from '../external/recorder.js';
import { pathsOf, WRITES } from './permissions.js';
import type { Metering } from './preset.js';

/** Follows one ACP turn. The protocol has no event for a model call, so steps are inferred from the updates. */
export class AcpUpdates {
  private readonly calls = new Map<string, ToolCallUpdate>();
  /** Calls that we know only from a request for permission. */
  private readonly unannounced = new Map<string, ToolCallUpdate>();
  lastCallFailed = false;
  sessionCost = 0;
  /** The ids of this step's message and of its thought, which need not be the same. */
  private readonly messageIds = new Map<string, string>();
  private announced = false;

  constructor(
    private readonly recorder: Recorder,
    private readonly metering: Metering,
    /** The provider has a price of its own, which wins over the agent's. */
    private readonly hasPrice: boolean,
  ) {}

  beginStep(): void {
    this.messageIds.clear();
    this.announced = false;
    this.recorder.beginStep();
  }

  receive(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
      case 'agent_thought_chunk': {
        const text = update.content.type === 'text' ? update.content.text : '';
        if (this.isNewReply(update.messageId, this.messageIds.get(update.sessionUpdate))) this.endStep();
        this.ensureStep();
        if (update.messageId) this.messageIds.set(update.sessionUpdate, update.messageId);
        if (update._meta?.reset) this.recorder.restart();
        this.recorder.usage.modelWrote(text);
        if (update.sessionUpdate === 'agent_message_chunk') this.recorder.say(text);
        else this.recorder.write(text);
        break;
      }
      case 'tool_call':
        // Such an agent announces a step's calls one by one, after the step's usage.
        if (this.metering !== 'each-call' && !this.calls.has(update.toolCallId)) this.ensureStep();
        this.announced = true;
        this.advance({ ...this.merged(update), title: update.title });
        break;
      case 'tool_call_update':
        if (this.calls.has(update.toolCallId) || this.unannounced.has(update.toolCallId))
          this.advance(this.merged(update));
        break;
      case 'session_info_update':
        if (this.metering === 'exact') this.meter(update._meta?.offshoot as Metered | undefined);
        break;
      case 'usage_update':
        this.countUsage(update);
        break;
    }
  }

  /** All that is known of a call that the agent asks about, which may be the first that we hear of it. */
  asked(update: ToolCallUpdate): ToolCallUpdate {
    const call = this.merged(update);
    if (!this.calls.has(call.toolCallId)) this.unannounced.set(call.toolCallId, call);
    return { ...call, title: update.title ?? call.title };
  }

  /** A field that is null has not changed. The title is a tool's name at first, and often a description later. */
  private merged(update: ToolCallUpdate): ToolCallUpdate {
    const known = this.calls.get(update.toolCallId) ?? this.unannounced.get(update.toolCallId) ?? update;
    const news = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    return { ...known, ...Object.fromEntries(news), title: known.title };
  }

  private countUsage({ used, cost }: UsageUpdate): void {
    const { recorder } = this;
    if (this.metering === 'each-call') {
      this.ensureStep();
      recorder.usage.setStepSum(used);
      recorder.endStep();
    }
    if (used > 0) recorder.usage.context = used;
    if (cost?.currency === 'USD' && cost.amount > this.sessionCost) this.sessionCost = cost.amount;
  }

  private meter({ step = 0, usage }: Metered = {}): void {
    // The first step began with the prompt.
    if (step > 1) this.beginStep();
    if (usage) this.recorder.usage.add(this.hasPrice ? { ...usage, cost: undefined } : usage);
  }

  private isNewReply(messageId: string | null | undefined, earlier: string | undefined): boolean {
    if (messageId && earlier) return messageId !== earlier;
    // Some agents never say that a call has ended.
    return !messageId && this.metering === 'unknown' && this.announced;
  }

  private advance(call: ToolCallUpdate): void {
    const { toolCallId: id, status, kind } = call;
    const { recorder } = this;
    this.calls.set(id, call);
    this.unannounced.delete(id);
    // Its arguments may still be streaming.
    if (!status || status === 'pending') return;

    const name = [call.name, call.title].find((each) => each && /^[\w.-]+$/.test(each)) ?? kind ?? 'tool';
    recorder.call(id, name, call.rawInput ?? { title: call.title });
    if (status === 'in_progress') return;

    const content = call.content ?? [];
    const output = content.map((part) =>
      part.type === 'content' && part.content.type === 'text' ? part.content.text : '',
    );
    recorder.result(id, output.join('\n'), status === 'failed');
    if (status === 'completed' && WRITES.includes(kind ?? '')) {
      for (const path of pathsOf(call)) recorder.changed(path);
    }
    this.lastCallFailed = status === 'failed';
    this.calls.delete(id);
    recorder.usage.modelWrote(JSON.stringify(call.rawInput ?? call.title ?? ''));
    recorder.usage.modelWillRead(output.join('\n'));
    if (this.calls.size === 0) this.endStep();
  }

  private endStep(): void {
    if (this.metering === 'exact') return;
    if (this.recorder.inStep) this.recorder.usage.chargeEstimate();
    this.recorder.endStep();
  }

  private ensureStep(): void {
    if (!this.recorder.inStep) this.beginStep();
  }
}
