import { randomUUID } from 'node:crypto';
import { setImmediate as nextTick } from 'node:timers/promises';
import { GUARDS } from '../../contract/budget.js';
import type { Descriptor, ProviderPlan } from '../../contract/child.js';
import { Conversation, conversationOf } from '../../contract/conversation.js';
import { messageOf } from '../../contract/errors.js';
import {
  argumentsOf,
  type InputBlock,
  type Json,
  type ToolCall,
  type ToolOutput,
  textBlocks,
  textOf,
} from '../../contract/message.js';
import type { ProviderEvent, Step, StepRequest, Turn } from '../../contract/provider.js';
import type { Loan, ToBorrower } from '../../contract/remote.js';
import { head } from '../../contract/text.js';
import { STRUCTURED_OUTPUT } from '../../delegation/definitions.js';
import { delegate } from '../../delegation/tools.js';
import { toEnvironment } from '../../process/outer.js';
import { Meter } from '../../scheduler/meter.js';
import type { Child } from '../child/child.js';
import { collect, joinStep, keepBack, resultChars } from '../child/inbox.js';
import { ChildDelegator } from '../delegation/delegator.js';
import { OutsideParent } from '../delegation/outside-parent.js';
import { SubtreeLoan } from '../remote/mirror.js';
import type { Activation } from './activation.js';

/** How much of what its tools and its agent print is kept, for each `start`. */
const MAX_PRINTED_CHARS = 256_000;

/** One `start` of a provider. Once it is closed, nothing that the provider does with it changes the child. */
export class ChildTurn implements Turn {
  readonly descriptor: Descriptor;
  readonly plan: ProviderPlan;
  readonly cwd: string;
  readonly input: InputBlock[];
  readonly signal: AbortSignal;
  readonly meter: Meter;
  private readonly child: Child;
  private closed = false;
  private printed = 0;
  private outside: OutsideParent | undefined;
  /** The notices that each call's output makes needless, once that is in the log. */
  private shown: Map<string, Set<string>> | undefined;
  private keys: Map<string, number> | undefined;

  constructor(
    private readonly activation: Activation,
    readonly resumed: boolean,
  ) {
    const { child, signal } = activation;
    this.child = child;
    this.signal = signal;
    ({ descriptor: this.descriptor, plan: this.plan, cwd: this.cwd } = child);
    this.input = child.life.input;
    this.meter = new Meter(
      {
        id: child.id,
        account: child.account,
        signal,
        price: child.plan.price,
        maxSteps: child.descriptor.budget.maxSteps ?? GUARDS.maxSteps,
        redact: child.supervisor.redact,
        life: () => child.life,
        record: (event) => child.record(event),
        progress: (progress) => child.progress(progress),
        stop: (cause) => activation.fail(cause),
        stored: () => child.stored,
        takeMail: () => joinStep(child),
        stepped: () => keepBack(child),
        heldUp: (work) => activation.wait(work, 'keeps its slot'),
      },
      child.supervisor.gates,
    );
  }

  get prompt(): string {
    return textOf(this.input, '\n\n');
  }

  get checkpoint(): Json | undefined {
    return this.child.life.checkpoint;
  }

  get env(): Record<string, string> {
    const { account, run, supervisor } = this.child;
    const { delegationDepth: depth, profile } = this.descriptor;
    const isCapped = account.caps.length > 0 || run.record.budget.children !== undefined;
    const inheritsCap = supervisor.profiles.outer?.cap !== undefined;
    return toEnvironment({ depth, policy: profile.policy, cap: isCapped || inheritsCap ? 'unmetered' : undefined });
  }

  // These are fields, so that a provider may take them off the turn.

  readonly report = (event: ProviderEvent): void => {
    if (!this.closed) this.take(event);
  };

  readonly stored = async (): Promise<void> => {
    if (!(await this.child.stored)) throw this.child.supervisor.store.failure;
  };

  readonly conversation = async (): Promise<Conversation> => {
    const { life, supervisor, id } = this.child;
    if (life.turn === 1 && life.finishedLength === 0 && life.step.seq === 0 && life.input === life.task) {
      return new Conversation({ messages: [{ role: 'user', content: life.task }], results: [], inherited: 0, task: 0 });
    }
    await this.stored();
    return conversationOf(supervisor.store.read, id);
  };

  readonly call = async (call: ToolCall): Promise<ToolOutput> => {
    const { id, name } = call;
    const { child, signal } = this;
    try {
      if (this.closed || signal.aborted) throw new Error('The turn is over.');
      if (!this.descriptor.profile.tools.some((tool) => tool.name === name))
        throw new Error(`There is no tool named ${name}.`);
      if (name === STRUCTURED_OUTPUT) return await this.activation.acceptance.judgeCall(call);
      const args = argumentsOf(call);
      const { number, calls } = child.life.step;
      const share = (): number => resultChars(child) / Math.max(1, calls);
      const shown = new Set<string>();
      this.shown ??= new Map();
      this.shown.set(id, shown);
      const parent = new ChildDelegator([child], { key: `${number} ${id}`, signal, resultChars: share, shown });
      return await delegate(parent, name, args);
    } catch (error) {
      return { content: messageOf(error), isError: true };
    }
  };

  readonly serve: Turn['serve'] = async (name, args, { maxResultBytes, lost }) => {
    const { child, signal } = this;
    const tool = this.descriptor.profile.tools.find((each) => each.name === name);
    if (this.closed || !tool || name === STRUCTURED_OUTPUT)
      return { content: `There is no tool named ${name}.`, isError: true };
    this.outside ??= new OutsideParent([child]);
    const { content, isError, news } = await this.outside.serve(name, args, {
      key: this.keyOf(name, args),
      lost: [signal, lost],
      bytes: () => Math.min(maxResultBytes, resultChars(child)),
      hold: (work) => (tool.waits ? this.wait(work) : work),
    });
    return { content: news ? `${content}\n\n${news}` : content, isError };
  };

  readonly wait = async <T>(work: Promise<T>): Promise<T> => {
    const isDone = await Promise.race([work.then(() => true), nextTick(false)]);
    return isDone || this.closed ? work : this.activation.wait(work, 'gives up its slot');
  };

  readonly reserve = async (request: StepRequest): Promise<Step | undefined> =>
    this.closed ? undefined : this.meter.reserve(request);

  readonly lend = (where: string, send: (message: ToBorrower) => void): Loan => {
    const loan = new SubtreeLoan(this.activation, where, send);
    if (this.closed) loan.close();
    return loan;
  };

  close(): void {
    this.child.loan?.close();
    this.meter.close();
    this.closed = true;
    this.outside?.close();
  }

  /** An agent that is resumed repeats a cut-off call under a new id. By what it asks for, it finds the same children. */
  private keyOf(name: string, args: unknown): string {
    if (name !== 'subagent' && name !== 'fan_out') return randomUUID();
    const { turn, attempts } = this.child.life;
    const key = JSON.stringify([turn, attempts.length, this.prompt, name, args]);
    this.keys ??= new Map();
    this.keys.set(key, (this.keys.get(key) ?? 0) + 1);
    return `${key} ${this.keys.get(key)}`;
  }

  private take(event: ProviderEvent): void {
    const { child, meter } = this;
    switch (event.type) {
      case 'step':
        meter.begin();
        break;
      case 'text':
        meter.stream(event.text);
        break;
      case 'restart':
        meter.restart();
        break;
      case 'usage':
        meter.spend(event);
        break;
      case 'tool-call':
        meter.flush(event);
        child.progress({ type: 'tool-call', callId: event.id, name: event.name, arguments: event.arguments });
        break;
      case 'tool-result': {
        // A call that a suspension cut off has no true result. The resumed turn decides what becomes of it.
        if (this.signal.aborted && !child.life.stop) return;
        const { callId, name, content, isError = false } = event.result;
        child.record(event);
        collect(child, this.shown?.get(callId));
        this.shown?.delete(callId);
        child.progress({ type: 'tool-result', callId, name, content, isError });
        break;
      }
      case 'print': {
        const room = MAX_PRINTED_CHARS - this.printed;
        this.printed += event.text.length;
        if (room < 0) return;
        const text = event.text.length > room ? `${head(event.text, room)}\n[Further output is dropped.]` : event.text;
        child.record({ type: 'print', text });
        break;
      }
      case 'reminder':
        child.record({ type: 'input', content: textBlocks(event.text) });
        break;
      case 'artifact':
      case 'checkpoint':
      case 'shortened':
      case 'summary':
        child.record(event);
        break;
      default:
        throw new TypeError(`Unknown provider event ${JSON.stringify(event satisfies never)}.`);
    }
  }
}
