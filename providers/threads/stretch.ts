import { setImmediate as nextTick } from 'node:timers/promises';
import { onAbort } from '../../src/contract/abort.js';
import { GUARDS } from '../../src/contract/budget.js';
import type { Conversation } from '../../src/contract/conversation.js';
import { callsOf, type ToolCall, type ToolOutput } from '../../src/contract/message.js';
import type { Step, Turn, TurnOutcome } from '../../src/contract/provider.js';
import type { FromJob, JobEnd, Recipe, StepSize, ToJob } from '../../workers/protocol.js';
import { isEmpty } from './empty-reply.js';
import type { ThreadServices } from './provider.js';

type Answer = (message: ToJob) => void;

interface RemoteCall {
  call: ToolCall;
  output: Promise<ToolOutput>;
  waits: boolean;
}

/** The supervisor's side of one job: it grants the host's steps, passes on its events, and runs its remote calls. */
export class Stretch {
  /** Set if a model call failed for good. */
  outcome: TurnOutcome | undefined;
  hasStepped = false;
  endedEmpty = false;
  private readonly over = new AbortController();
  private step: Step | undefined;
  private endWrites: (() => void) | undefined;
  private reserving: Promise<unknown> | undefined;
  /** Calls whose results are not in the log yet: those in the thread, and those here. */
  private readonly local = new Set<string>();
  private readonly remote = new Map<string, RemoteCall>();

  constructor(
    private readonly turn: Turn,
    private readonly recipe: Recipe,
    private readonly services: ThreadServices,
  ) {}

  async run(conversation: Conversation, alone: boolean): Promise<JobEnd> {
    const { turn, recipe } = this;
    const { id: childId, context, budget } = turn.descriptor;
    const memoryMb = budget.memoryMb ?? GUARDS.memoryMb;
    const assignment = {
      childId,
      cwd: turn.cwd,
      context,
      env: recipe.toolbox.modules.length > 0 ? turn.env : {},
      memoryMb,
    };
    const forget = onAbort(turn.signal, () => this.over.abort());
    this.expect(conversation.pending);
    const end = await this.services.pool.run({
      order: { type: 'run', recipe: recipe.id, assignment, conversation: conversation.data },
      recipe,
      memoryMb,
      alone,
      signal: this.over.signal,
      isInTool: () => this.local.size > 0,
      receive: (message, answer) => this.receive(message, answer),
    });
    forget();
    this.endWrites?.();
    // A turn has one step at a time, so the next stretch may not ask for one while this one's request still stands.
    if (end.type === 'lost') await this.reserving;
    return end;
  }

  /** Logs the results of the remote calls that the thread did not stay for, each as it comes. */
  async calls(kind: 'working' | 'waiting'): Promise<void> {
    const calls = [...this.remote.values()].filter(({ waits }) => waits === (kind === 'waiting'));
    await Promise.all(
      calls.map(async ({ call: { id, name }, output }) =>
        this.turn.report({ type: 'tool-result', result: { callId: id, name, ...(await output) } }),
      ),
    );
  }

  /** A command says what it changed only once it has ended. */
  async commandsEnded(): Promise<void> {
    for (const { call, output } of this.remote.values()) if (call.name === 'bash') await output;
  }

  private receive(message: FromJob, answer: Answer): void {
    switch (message.type) {
      case 'reserve':
        this.endWrites?.();
        if (!this.over.signal.aborted) this.reserving = this.reserve(message, answer);
        break;
      case 'reply':
        this.hasStepped = true;
        this.endedEmpty = isEmpty(message.reply.content);
        this.step?.finish(message.reply);
        this.expect(callsOf(message.reply.content));
        if (message.awaitsStore) this.beginWrites(callsOf(message.reply.content));
        // If the store has failed, the turn is being suspended, and the tools must not run.
        if (message.awaitsStore)
          this.turn.stored().then(
            () => answer({ type: 'stored' }),
            () => {},
          );
        break;
      case 'spent':
        this.step?.spent(message.usage);
        break;
      case 'failure': {
        const outcome = this.step?.fail(message.failure);
        if (!outcome) break;
        this.outcome = outcome;
        this.over.abort();
        break;
      }
      case 'call':
        void this.call(message.call, answer);
        break;
      case 'event':
        if (message.event.type === 'tool-result') {
          this.local.delete(message.event.result.callId);
          this.remote.delete(message.event.result.callId);
        }
        this.turn.report(message.event);
    }
  }

  private async reserve(size: StepSize, answer: Answer): Promise<void> {
    const { model, baseUrl, api, maxRetries } = this.recipe.model;
    const backend = `${model} at ${baseUrl?.split('/')[2]?.split('@').at(-1) ?? api}`;
    this.step = await this.turn.reserve({ ...size, backend, maxRetries });
    if (!this.step) return;
    const { outputLimit, isShare, input } = this.step;
    answer({ type: 'grant', outputLimit, isShare, input });
  }

  private async call(call: ToolCall, answer: Answer): Promise<void> {
    const { turn } = this;
    if (turn.signal.aborted) return;
    const { id: childId, isolation, profile } = turn.descriptor;
    const { tools, policy } = profile;
    const tool = tools.find(({ name }) => name === call.name);
    const output = tool
      ? turn.call(call)
      : this.services.workspace.call(call, {
          cwd: turn.cwd,
          sandbox: policy.sandbox,
          env: turn.env,
          signal: turn.signal,
          watcher: isolation
            ? undefined
            : { childId, changed: (artifact) => turn.report({ type: 'artifact', artifact }) },
        });
    const waits = tool?.waits ?? false;
    this.remote.set(call.id, { call, output, waits });
    answer({
      type: 'answer',
      callId: call.id,
      output: await (waits ? Promise.race([output, nextTick(undefined)]) : output),
    });
  }

  /** So that another child's command is not credited with what these calls write. */
  private beginWrites(calls: ToolCall[]): void {
    const { descriptor, plan, cwd } = this.turn;
    const writes = calls.filter(({ name }) => plan.tools?.some((tool) => tool.name === name && !tool.readOnly));
    this.endWrites = this.services.workspace.claim(descriptor.id, cwd, writes);
  }

  private expect(calls: ToolCall[]): void {
    for (const { id, name } of calls) if (!this.recipe.toolbox.remote.includes(name)) this.local.add(id);
  }
}
