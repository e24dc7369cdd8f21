import { randomUUID } from 'node:crypto';
import type { SessionUpdate } from '@agentclientprotocol/sdk';
import type { Metered } from '../../contract/acp-extensions.js';
import type { RuntimeEvents } from '../../contract/events.js';
import type { Runtime } from '../../contract/runtime.js';
import { tokensOf } from '../../contract/usage.js';
import { callUpdate, ended, resultUpdate, subagentEnded, subagentStarted, textUpdate } from './updates.js';

export interface Recipient {
  id: string;
  cwd: string;
  /** Whether it is another Offshoot, which is told each step and its usage. An editor is shown subagents instead. */
  isBackend: boolean;
  send(update: SessionUpdate): void;
}

/** Tells an ACP client what a session's child does, as it happens. */
export class LiveUpdates {
  private messageId = randomUUID();
  private steps = 0;
  private isRetry = false;
  /** The step of each call that has no result yet. */
  private readonly calls = new Map<string, string>();
  /** The call that stands for each subagent at work. */
  private readonly subagents = new Map<string, string>();

  constructor(
    runtime: Runtime,
    private readonly recipient: Recipient,
  ) {
    const { id, isBackend } = recipient;
    runtime.on('subagent/progress', (event) => this.onProgress(event));
    runtime.on('subagent/end', (event) => event.id === id && this.endTurn());
    if (isBackend) return;
    runtime.on('subagent/start', (child) => this.startSubagent(child), { parent: id });
    runtime.on('subagent/end', (child) => this.endSubagent(child), { parent: id });
  }

  private startSubagent({ id, label }: RuntimeEvents['subagent/start']): void {
    const callId = randomUUID();
    this.subagents.set(id, callId);
    this.recipient.send(subagentStarted(callId, label));
  }

  private endSubagent({ id, result }: RuntimeEvents['subagent/end']): void {
    const callId = this.subagents.get(id);
    this.subagents.delete(id);
    if (callId) this.recipient.send(subagentEnded(callId, result));
  }

  private onProgress(event: RuntimeEvents['subagent/progress']): void {
    const { id, cwd, send, isBackend } = this.recipient;
    if (event.type === 'usage' && (tokensOf(event.usage) !== 0 || event.usage.cost !== 0)) {
      const { steps, ...usage } = event.usage;
      this.meter({ usage });
    }
    if (event.id !== id) return;
    switch (event.type) {
      case 'step':
        if (!this.isRetry) this.messageId = randomUUID();
        if (!this.isRetry) this.meter({ step: ++this.steps });
        this.isRetry = false;
        break;
      case 'step-failed':
        this.isRetry = true;
        break;
      case 'text':
        send(textUpdate(event.text, this.messageId));
        break;
      case 'restart':
        // ACP cannot take text back.
        send({
          ...textUpdate(isBackend ? '' : '\n\n[The reply broke off, and starts again.]\n\n', this.messageId),
          _meta: { reset: true },
        });
        break;
      case 'tool-call':
        this.calls.set(event.callId, this.messageId);
        send(callUpdate(this.messageId, { ...event, id: event.callId }, cwd));
        break;
      case 'tool-result':
        send(resultUpdate(this.calls.get(event.callId) ?? '', event));
        this.calls.delete(event.callId);
        break;
    }
  }

  private meter(offshoot: Metered): void {
    if (this.recipient.isBackend) this.recipient.send({ sessionUpdate: 'session_info_update', _meta: { offshoot } });
  }

  /** An editor would show a call that was cut off as running for ever. */
  endTurn(): void {
    const open = [...[...this.calls].map(([callId, step]) => `${step}/${callId}`), ...this.subagents.values()];
    for (const callId of open) this.recipient.send(ended(callId, 'The turn was stopped.', true));
    this.calls.clear();
    this.subagents.clear();
    this.steps = 0;
    this.isRetry = false;
  }
}
