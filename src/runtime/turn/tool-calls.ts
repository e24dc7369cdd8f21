import { randomUUID } from 'node:crypto';
import { argumentsOf, type ToolCall, type ToolOutput } from '../../contract/message.js';
import type { Turn } from '../../contract/provider.js';
import { ASK_USER } from '../../contract/question.js';
import { messageOf } from '../../util/errors.js';
import { failedCall } from '../../workspace/workspace.js';
import { resultChars } from '../child/budget.js';
import type { Child } from '../child/child.js';
import { collect } from '../child/inbox.js';
import { type DelegationParts, Delegator } from '../delegation/delegator.js';
import { OutsideParent } from '../delegation/outside-parent.js';
import { delegate } from '../delegation/tools.js';
import { STRUCTURED_OUTPUT } from '../served-tools/definitions.js';
import type { Acceptance } from './acceptance.js';
import type { Consultation } from './consult.js';

/** Runs the tools that the runtime serves, for one `start` of a provider: delegation, `ask_user` and `structured_output`. */
export class ToolCalls {
  private outside: OutsideParent | undefined;
  /** For each call, the notices of the results that its output holds. */
  private readonly shown = new Map<string, Set<string>>();
  private readonly repeats = new Map<string, number>();

  constructor(
    private readonly child: Child,
    private readonly turn: Pick<Turn, 'signal' | 'prompt' | 'wait'>,
    private readonly deciders: { acceptance: Acceptance; person: Consultation },
    private readonly delegation: DelegationParts,
  ) {}

  async call(call: ToolCall): Promise<ToolOutput> {
    const { id, name } = call;
    const { child } = this;
    try {
      if (!child.descriptor.profile.tools.some((tool) => tool.name === name)) return noSuchTool(name);
      if (name === STRUCTURED_OUTPUT) return await this.deciders.acceptance.acceptCall(call);
      const args = argumentsOf(call);
      if (name === ASK_USER) return await this.deciders.person.askInPlace(args);
      const { number, calls } = child.status.step;
      const share = (): number => resultChars(child) / Math.max(1, calls);
      const context = { key: `${number} ${id}`, signal: this.turn.signal, resultChars: share };
      const delegator = new Delegator(this.delegation, [child], context);
      this.shown.set(id, delegator.shown);
      return await delegate(delegator, name, args);
    } catch (error) {
      return { content: messageOf(error), isError: true };
    }
  }

  /** A call's output is in the log, so the results in it need no notice. */
  recorded(callId: string): void {
    collect(this.child, this.shown.get(callId));
    this.shown.delete(callId);
  }

  async serve(...[name, args, { maxResultBytes, lost }]: Parameters<Turn['serve']>): Promise<ToolOutput> {
    const { child, turn } = this;
    const tool = child.descriptor.profile.tools.find((each) => each.name === name);
    if (!tool || name === STRUCTURED_OUTPUT) return noSuchTool(name);
    if (name === ASK_USER) return this.deciders.person.askInPlace(args, lost).catch(failedCall);
    this.outside ??= new OutsideParent(this.delegation, [child]);
    const { content, isError, news } = await this.outside.serve(name, args, {
      key: this.keyOf(name, args),
      lost: [turn.signal, lost],
      bytes: () => Math.min(maxResultBytes, resultChars(child)),
      wait: tool.waits ? turn.wait : undefined,
    });
    return { content: news ? `${content}\n\n${news}` : content, isError };
  }

  close(): void {
    this.outside?.close();
  }

  /** A resumed agent repeats a cut-off call under a new id. A key made from its arguments finds the same children. */
  private keyOf(name: string, args: unknown): string {
    if (!['subagent', 'fan_out', 'workflow'].includes(name)) return randomUUID();
    const { turn, restarts } = this.child.status;
    const key = JSON.stringify([turn, restarts, this.turn.prompt, name, args]);
    this.repeats.set(key, (this.repeats.get(key) ?? 0) + 1);
    return `${key} ${this.repeats.get(key)}`;
  }
}

export const noSuchTool = (name: string): ToolOutput => ({ content: `There is no tool named ${name}.`, isError: true });
