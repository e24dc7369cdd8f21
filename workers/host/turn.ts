import type { Conversation } from '../../src/contract/conversation.js';
import { callsOf, type ToolCall, type ToolResult, textBlocks } from '../../src/contract/message.js';
import {
  type AssignmentEnd,
  type LoopConfig,
  mayNeedPerson,
  mayNotRunTwice,
  type ToolScope,
} from '../../src/pool/protocol.js';
import type { Redactor } from '../../src/util/text.js';
import { type Wait, waitWithNoCalls } from '../thread/loop.js';
import type { Report } from '../thread/protocol.js';
import type { HostAssignment } from './assignment.js';
import { afterEmptyReply, positionOf } from './position.js';
import { Repeats } from './repeats.js';
import type { PreparedModel } from './steps/prepared-model.js';
import { Steps } from './steps/steps.js';

export interface PreparedConfig extends LoopConfig {
  prepared: PreparedModel;
}

/** Does a child's waiting. It keeps the conversation, and runs the agent loop on a thread whenever a wait is over. */
export class HostTurn {
  private readonly steps: Steps;
  private readonly repeats = new Repeats();
  private hasHadThread = false;

  constructor(
    private readonly assignment: HostAssignment,
    private readonly config: PreparedConfig,
    private readonly scope: ToolScope,
    private readonly conversation: Conversation,
    private readonly redact: Redactor,
  ) {
    this.steps = new Steps(conversation, config.prepared, assignment);
    assignment.onReport = (report) => this.reported(report);
    assignment.openCalls = () => conversation.pending;
  }

  async run(): Promise<AssignmentEnd> {
    if (mayNeedPerson(this.conversation.pending, this.config)) await this.consult();
    for (;;) {
      const wait = await this.runLoop();
      if (wait.for === 'nothing') return { type: 'answered' };
      const end = await (wait.for === 'model' ? this.waitForModel() : this.waitForCalls(wait.calls));
      if (end) return end;
    }
  }

  private async runLoop(): Promise<Wait> {
    const { assignment, config } = this;
    const position = positionOf(this.conversation, config.tools);
    assignment.signal.throwIfAborted();
    // A child with no call to run needs a thread only to take up its answer, and only if it has not yet had one.
    if (position.pending.length === 0 && (this.hasHadThread || !this.conversation.answered))
      return waitWithNoCalls(position, { endsTurn: (name) => config.toolNames.endsTurn.includes(name) });
    this.hasHadThread = true;
    const scope = this.runsInThread(position.pending) ? this.scope : undefined;
    const wait = await assignment.thread.run({ type: 'loop', position, toolNames: config.toolNames, scope });
    assignment.signal.throwIfAborted();
    return wait;
  }

  private async waitForModel(): Promise<AssignmentEnd | undefined> {
    const { assignment, conversation, config } = this;
    const advice = afterEmptyReply(conversation) ?? this.repeats.advice();
    if (advice && 'giveUp' in advice) return { type: 'error', cause: advice.giveUp };
    if (advice) {
      conversation.addInput(textBlocks(advice.reminder));
      assignment.send({ type: 'event', event: { type: 'reminder', text: advice.reminder } });
    }

    const { reply, arrival } = await this.steps.next();
    const calls = callsOf(reply.content);
    // The supervisor must know of a call before it runs, to tell who was inside a tool should this process die.
    const sent = new Promise<void>((resolve) => assignment.send({ type: 'reply', reply, arrival }, resolve));
    // It ends the turn itself after a reply that is not whole.
    if (reply.finish !== 'stop') return { type: 'stopped' };
    if (mayNeedPerson(calls, config)) await sent.then(() => this.consult());
    else if (calls.some((call) => mayNotRunTwice(call, config))) await assignment.ask('stored', {});
    else if (this.runsInThread(calls)) await sent;
    return undefined;
  }

  /** It never settles if someone has yet to answer, since the assignment is then stopped. */
  private async consult(): Promise<void> {
    const { assignment, conversation, config, scope } = this;
    const { toolNames, consulted } = config;
    const calls = conversation.pending.filter(({ name }) => toolNames.user.includes(name) && consulted.includes(name));
    assignment.signal.throwIfAborted();
    const wanted = calls.length > 0 ? await assignment.thread.run({ type: 'approval', calls, toolNames, scope }) : [];
    for (const result of await assignment.ask('consult', { calls: conversation.pending, wanted }))
      this.addResult(result);
    await assignment.ask('stored', {});
  }

  private async waitForCalls(calls: ToolCall[]): Promise<undefined> {
    for (const result of await this.assignment.ask('results', { calls })) this.addResult(result);
  }

  private reported(report: Report): void {
    const { assignment } = this;
    if (report.type === 'start' || report.event.type !== 'tool-result') assignment.send(report);
    // What a tool returns after it was told to stop is not its true result.
    else if (!assignment.signal.aborted) {
      assignment.send({ type: 'event', event: { type: 'tool-result', result: this.addResult(report.event.result) } });
    }
  }

  private addResult(unredacted: ToolResult): ToolResult {
    const result = this.redact(unredacted);
    const call = this.conversation.pending.find(({ id }) => id === result.callId);
    if (call) this.repeats.add(call, result);
    this.conversation.addResult(result);
    return result;
  }

  private runsInThread(calls: ToolCall[]): boolean {
    return calls.some(({ name }) => !this.config.toolNames.supervisor.includes(name));
  }
}
