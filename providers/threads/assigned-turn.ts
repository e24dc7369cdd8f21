import { GUARDS } from '../../src/contract/budget.js';
import type { Conversation } from '../../src/contract/conversation.js';
import { callsOf, type ToolCall } from '../../src/contract/message.js';
import type { BatchedStep, Step, Turn, TurnOutcome } from '../../src/contract/provider.js';
import { BackendRefusal } from '../../src/contract/provider.js';
import type { Activity } from '../../src/pool/host.js';
import type { Pool } from '../../src/pool/pool.js';
import {
  type Answer,
  type AssignmentEnd,
  type FromAssignment,
  type LoopConfig,
  mayNeedPerson,
  type StepSize,
} from '../../src/pool/protocol.js';
import { onAbort } from '../../src/util/abort.js';
import type { Workspace } from '../../src/workspace/workspace.js';
import { noteNotBegun } from './cut-off-calls.js';
import type { Lead } from './shared-prefixes.js';
import type { SupervisorCalls } from './supervisor-calls.js';

/** The supervisor's end of a turn that one host is running: it grants steps, stores events and answers calls. */
export class AssignedTurn {
  /** Set if a model call failed for good. */
  outcome: TurnOutcome | undefined;
  hasStepped = false;
  private readonly over = new AbortController();
  private activity: Activity = 'calling its model';
  private stepCalls: ToolCall[] = [];
  /** Those of them that the host will not begin before it is told that the reply is stored. */
  private heldCalls: ToolCall[] = [];
  /** The ids of those that the supervisor has started. */
  private readonly startedHere = new Set<string>();
  private step: Step | undefined;
  private batchedStep: BatchedStep | undefined;
  private reserving: Promise<unknown> | undefined;
  private endWrites: (() => void) | undefined;

  constructor(
    private readonly turn: Turn,
    private readonly config: LoopConfig,
    private readonly calls: SupervisorCalls,
    private readonly workspace: Workspace,
    private readonly lead: Lead | undefined,
  ) {}

  async run(pool: Pool, conversation: Conversation, alone: boolean): Promise<AssignmentEnd> {
    const { turn, config } = this;
    const { id: childId, context, budget, profile } = turn.descriptor;
    const { sandbox } = profile.policy;
    const { modules } = config;
    const { cwd, protectedFolders } = turn;
    const scope = {
      childId,
      cwd,
      sandbox,
      modules,
      context,
      protectedFolders,
      env: modules.length > 0 ? turn.env : {},
    };
    const memoryMb = budget.memoryMb ?? GUARDS.memoryMb;
    this.beginCalls(conversation.pending);
    const forget = onAbort(turn.signal, () => {
      this.over.abort();
      noteNotBegun(turn, config, this.heldCalls);
    });
    const end = await pool.run({
      assignment: { type: 'turn', memoryMb, config: config.id, scope, conversation: conversation.data },
      config,
      alone,
      signal: this.over.signal,
      activity: () => this.activity,
      receive: (message, answer) => this.receive(message, answer),
    });
    forget();
    if (end.type === 'lost') this.over.abort();
    this.endWrites?.();
    const notBegun = end.type === 'stopped' && end.notBegun?.filter(({ id }) => !this.startedHere.has(id));
    if (notBegun) noteNotBegun(turn, config, notBegun);
    // A turn has one step at a time, so the next host may not ask for one while this one's request still stands.
    if (end.type === 'lost') await this.reserving;
    return end;
  }

  private receive(message: FromAssignment, answer: (answer: Answer) => void): void {
    const { turn, calls } = this;
    switch (message.type) {
      case 'reserve':
        this.activity = 'calling its model';
        this.endWrites?.();
        if (!this.over.signal.aborted) this.reserving = this.reserve(message, answer);
        break;
      case 'batch-step':
        this.endWrites?.();
        // Its siblings' requests go in the same batch, so they have nothing to wait for.
        this.lead?.replyBegan();
        this.step = undefined;
        this.batchedStep = turn.batchStep({ ...message, maxRetries: this.config.model.maxRetries });
        if (this.batchedStep) answer({ input: this.batchedStep.input });
        break;
      case 'batch-body': {
        const refusal = this.batchedStep?.send(message.body);
        if (refusal) answer(refusal);
        break;
      }
      case 'began':
        this.lead?.replyBegan();
        break;
      case 'reply':
        this.hasStepped = true;
        this.lead?.replyBegan();
        this.step?.finish(message.reply, message.arrival);
        this.beginCalls(callsOf(message.reply.content));
        this.heldCalls = this.stepCalls;
        this.startedHere.clear();
        if (turn.signal.aborted || mayNeedPerson(this.heldCalls, this.config))
          noteNotBegun(turn, this.config, this.heldCalls);
        break;
      case 'grow':
        answer(this.step?.grow(message.outputTokens) ?? 0);
        break;
      case 'cut-off':
        this.step?.cutOff(message.produced);
        break;
      case 'spent':
        this.step?.spent(message.usage);
        break;
      case 'failure':
        this.outcome = (this.step ?? this.batchedStep)?.fail(message.failure);
        if (this.outcome) this.over.abort();
        break;
      case 'stored':
        this.beginWrites();
        // If the store has failed, the turn is being suspended, and the tools must not run.
        turn.stored().then(
          () => {
            this.heldCalls = [];
            answer(null);
          },
          () => {},
        );
        break;
      case 'consult':
        this.activity = 'waiting for calls';
        void this.consult(message.calls, message.wanted, answer);
        break;
      case 'start':
        this.start(message.calls);
        break;
      case 'results':
        this.activity = 'waiting for calls';
        this.start(message.calls);
        void calls.finish().then((results) => {
          this.beginCalls(this.stepCalls);
          if (!turn.signal.aborted) answer(results);
        });
        break;
      case 'event':
        turn.report(message.event);
    }
  }

  private async reserve(size: StepSize, answer: (answer: Answer) => void): Promise<void> {
    try {
      this.step = await this.turn.reserve({ maxRetries: this.config.model.maxRetries, ...size });
    } catch (error) {
      if (!(error instanceof BackendRefusal)) throw error;
      this.outcome = error.outcome;
      return this.over.abort();
    }
    if (!this.step) return;
    const { outputLimit, isShare, isCapped, isWatched, growsFrom, input } = this.step;
    answer({
      outputLimit,
      isShare,
      isCapped,
      isWatched,
      growsFrom,
      input,
      ...(this.lead && !this.hasStepped && { tellsBeginning: true }),
    });
  }

  private async consult(calls: ToolCall[], wanted: string[], answer: (answer: Answer) => void): Promise<void> {
    const { turn } = this;
    const results = await this.calls.consult(calls, wanted, this.over.signal);
    if (!results) return;
    this.heldCalls = calls.filter(({ id }) => !results.some(({ callId }) => callId === id));
    this.beginCalls(this.heldCalls);
    if (turn.checkpoint) turn.report({ type: 'checkpoint', data: null });
    answer(results);
  }

  private start(calls: ToolCall[]): void {
    if (this.turn.signal.aborted) return;
    for (const { id } of calls) this.startedHere.add(id);
    this.calls.start(calls);
  }

  private beginCalls(calls: ToolCall[]): void {
    this.stepCalls = calls;
    const inThread = calls.some(({ name }) => !this.config.toolNames.supervisor.includes(name));
    this.activity = inThread ? 'in a tool' : 'calling its model';
  }

  /** So that another child's command is not credited with what these calls write. */
  private beginWrites(): void {
    const { descriptor, plan, cwd } = this.turn;
    const writes = this.stepCalls.filter(({ name }) =>
      plan.tools?.some((tool) => tool.name === name && !tool.readOnly),
    );
    this.endWrites = this.workspace.markWriting(descriptor.id, cwd, writes);
  }
}
