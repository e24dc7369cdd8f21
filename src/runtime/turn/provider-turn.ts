import { setImmediate as nextTick } from 'node:timers/promises';
import { GUARDS } from '../../contract/budget.js';
import type { ProtectedFolder } from '../../contract/check.js';
import type { Descriptor, ProviderPlan } from '../../contract/child.js';
import { Conversation, conversationOf, withBriefing } from '../../contract/conversation.js';
import { type InputBlock, type Json, type ToolOutput, textBlocks, textOf } from '../../contract/message.js';
import type { ProviderEvent, RemoteTurn, Turn } from '../../contract/provider.js';
import type { WorkflowAgents } from '../../contract/workflow.js';
import { Meter, type MeteredTurn, type MeterParts } from '../../scheduler/meter.js';
import { onAbort } from '../../util/abort.js';
import { head } from '../../util/text.js';
import { modelOf, reserveForSummary } from '../child/budget.js';
import type { Child } from '../child/child.js';
import { deliverCorrections, relayCorrections } from '../child/corrections.js';
import { environmentOf } from '../child/environment.js';
import { deliverWithStep } from '../child/inbox.js';
import type { DelegationParts } from '../delegation/delegator.js';
import type { LogReader } from '../tree/trees.js';
import type { Acceptance } from './acceptance.js';
import type { Activation } from './activation.js';
import { batchedStep, type RequestStore } from './batched-step.js';
import { briefingOf } from './briefing.js';
import { Consultation, type ConsultParts } from './consult.js';
import { noSuchTool, ToolCalls } from './tool-calls.js';
import { stopIfRowUnread } from './unread-row.js';

const MAX_PRINTED_CHARS = 256_000;

const OVER: ToolOutput = { content: 'The turn is over.', isError: true };

export interface ProviderTurnParts {
  meter: MeterParts;
  delegation: DelegationParts;
  logs(): LogReader;
  openRemote(activation: Activation, ...where: Parameters<Turn['assign']>): RemoteTurn;
  openAgents(workflow: Child, turn: Turn): Promise<WorkflowAgents>;
  waiting: ConsultParts & { requests: RequestStore | undefined };
  isUnderOuterCap: boolean;
}

/** What a provider is given for one `start`. Once it is closed, nothing that the provider does changes the child. */
export class ProviderTurn implements Turn {
  readonly descriptor: Descriptor;
  readonly plan: ProviderPlan;
  readonly cwd: string;
  readonly input: InputBlock[];
  readonly signal: AbortSignal;
  private readonly child: Child;
  private readonly meter: Meter;
  private readonly tools: ToolCalls;
  private readonly person: Consultation;
  private over: AbortController | undefined;
  private remote: RemoteTurn | undefined;
  private closed = false;
  private printed = 0;

  constructor(
    private readonly activation: Activation,
    acceptance: Acceptance,
    readonly resumed: boolean,
    private readonly parts: ProviderTurnParts,
  ) {
    ({ child: this.child, signal: this.signal } = activation);
    ({ descriptor: this.descriptor, plan: this.plan, cwd: this.cwd } = this.child);
    const { input, task, turn, checkBriefing } = this.child.status;
    this.input = turn === 1 && input === task ? withBriefing(task, checkBriefing) : input;
    this.meter = new Meter(this.child, meteredTurn(activation), parts.meter);
    this.person = new Consultation(activation, parts.waiting);
    this.tools = new ToolCalls(this.child, this, { acceptance, person: this.person }, parts.delegation);
  }

  get prompt(): string {
    return textOf(this.input, '\n\n');
  }

  /** Our own tools take a path into the user's checkout to mean the worktree, so those siblings are all told one folder. */
  get briefing(): string {
    return briefingOf(
      this.child.status,
      this.plan.outside ? this.cwd : this.descriptor.cwd,
      this.parts.delegation.trees,
    );
  }

  get checkpoint(): Json | undefined {
    return this.child.status.checkpoint;
  }

  get env(): Record<string, string> {
    return environmentOf(this.child, this.parts.isUnderOuterCap);
  }

  get protectedFolders(): ProtectedFolder[] {
    return [this.child, ...this.child.ancestors()].flatMap(({ protectedFolder }) => protectedFolder ?? []);
  }

  // These are fields and not methods, so that a provider may destructure the turn.

  readonly report = (event: ProviderEvent): void => {
    if (!this.closed) this.take(event);
  };

  readonly stored = async (): Promise<void> => {
    if (!(await this.child.stored)) throw this.child.storeFailure;
  };

  readonly conversation = async (): Promise<Conversation> => {
    const { status, id } = this.child;
    // Before its first reply, a child that inherits nothing has seen only its task.
    if (status.turn === 1 && status.finishedLength === 0 && status.step.seq === 0 && status.input === status.task) {
      return new Conversation({
        messages: [{ role: 'user', content: withBriefing(status.task, status.checkBriefing) }],
        results: [],
        inherited: 0,
        task: 0,
      });
    }
    await this.stored();
    return conversationOf(this.parts.logs(), id);
  };

  readonly call: Turn['call'] = async (call) => {
    if (this.isBeingSuspended) await this.aborted();
    return this.closed || this.signal.aborted ? OVER : await this.tools.call(call);
  };

  readonly serve: Turn['serve'] = async (name, args, options) => {
    if (this.isBeingSuspended) return this.aborted().then(() => OVER);
    return this.closed ? noSuchTool(name) : this.tools.serve(name, args, options);
  };

  readonly consult: Turn['consult'] = (calls, wanted) =>
    this.closed || this.signal.aborted ? undefined : this.person.consult(calls, wanted);

  readonly onCorrection: Turn['onCorrection'] = (send) => {
    this.over ??= new AbortController();
    if (!this.closed) void relayCorrections(this.child, send, this.over.signal);
  };

  readonly wait: Turn['wait'] = async (work) => {
    const isDone = await Promise.race([work.then(() => true), nextTick(false)]);
    return isDone || this.closed ? work : this.activation.waitForChildren(work);
  };

  readonly reserve: Turn['reserve'] = async (request) => (this.closed ? undefined : this.meter.reserve(request));

  readonly batchStep: Turn['batchStep'] = (request) =>
    this.closed ? undefined : batchedStep(this.activation, request, () => takeMail(this.child), this.parts.waiting);

  readonly openAgents: Turn['openAgents'] = () => this.parts.openAgents(this.child, this);

  readonly assign: Turn['assign'] = (where, send) => {
    this.remote = this.parts.openRemote(this.activation, where, send);
    if (this.closed) this.remote.close();
    return this.remote;
  };

  /** `output` is the final answer that the provider returned, if it did. */
  close(output: string | undefined): void {
    try {
      if (output) this.meter.conclude(output);
    } finally {
      this.closed = true;
      this.over?.abort();
      this.remote?.close();
      this.meter.close();
      this.tools.close();
    }
  }

  /** Its tools have a moment to finish. No child can start in that, and the refusal must not become a call's result. */
  private get isBeingSuspended(): boolean {
    return this.parts.delegation.lifecycle.draining.aborted;
  }

  private aborted(): Promise<void> {
    return this.wait(new Promise((resolve) => onAbort(this.signal, resolve)));
  }

  /** As `close`, for a turn that will start again once its backend serves. */
  closeForOutage(): void {
    this.meter.turnedAway();
    this.close(undefined);
  }

  private take(event: ProviderEvent): void {
    const { child, meter } = this;
    if (event.type === 'tool-call' || (event.type === 'usage' && event.outputTokens > 0))
      this.activation.backend.served();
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
      case 'writing':
        meter.write(event.tokens);
        break;
      case 'price':
        meter.price = event.price;
        break;
      case 'login':
        meter.isOnSubscription = event.login.subscription;
        child.record(event);
        this.activation.announceLogin(event.login);
        break;
      case 'tool-call':
        meter.toolCall(event);
        break;
      case 'tool-result': {
        // A call that a suspension cut off has no true result. The resumed turn decides what becomes of it.
        if (this.signal.aborted && !child.status.stop) return;
        const { callId, name, content, isError = false } = event.result;
        child.record(event);
        this.tools.recorded(callId);
        child.progress({ type: 'tool-result', callId, name, content, isError });
        stopIfRowUnread(child, event.result, this.parts.delegation.lifecycle);
        break;
      }
      case 'print':
        this.print(event.text);
        break;
      case 'reminder':
        child.record({ type: 'input', content: textBlocks(event.text) });
        break;
      case 'artifact':
      case 'network':
      case 'wrote':
      case 'checkpoint':
      case 'shared':
      case 'shortened':
      case 'summary':
        child.record(event);
        break;
      default:
        throw new TypeError(`Unknown provider event ${JSON.stringify(event satisfies never)}.`);
    }
  }

  private print(text: string): void {
    const room = MAX_PRINTED_CHARS - this.printed;
    this.printed += text.length;
    if (room < 0) return;
    this.child.record({
      type: 'print',
      text: text.length > room ? `${head(text, room)}\n[Further output is dropped.]` : text,
    });
  }
}

function takeMail(child: Child): InputBlock[] | undefined {
  const input = [...(deliverWithStep(child) ?? []), ...(deliverCorrections(child) ?? [])];
  return input.length > 0 ? input : undefined;
}

function meteredTurn(activation: Activation): MeteredTurn {
  const { child, signal, fail } = activation;
  return {
    account: child.account,
    past: child.run.pastSteps(modelOf(child)),
    price: child.plan.price,
    maxSteps: child.descriptor.budget.maxSteps ?? GUARDS.maxSteps,
    signal,
    fail,
    waitForEarlierTasks: (next) => activation.waitForEarlierTasks(next),
    waitUntimed: (work, slot) => activation.waitUntimed(work, slot),
    takeMail: () => takeMail(child),
    afterStep: () => reserveForSummary(child),
    takePermit: () => activation.backend.take(),
  };
}
