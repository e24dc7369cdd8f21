import { type ClientConnection, type PromptResponse, RequestError } from '@agentclientprotocol/sdk';
import { stopCauseSchema } from '../../src/contract/acp-extensions.js';
import type { TurnOutcome } from '../../src/contract/provider.js';
import type { TokenCounts } from '../../src/contract/usage.js';
import { estimateContent } from '../../src/models/estimate.js';
import { cutShort, endedEarly, type Failure, modelFailure, outOfSteps, quote, refused } from '../external/failures.js';
import { priceFor } from '../external/model.js';
import type { Recorder } from '../external/recorder.js';
import type { AgentStdio } from '../external/stdio.js';
import type { AgentInfo, AgentSpec, RunningTurn } from '../external/types.js';
import { NO_TOKENS } from '../external/usage.js';
import { bridge } from './bridge.js';
import { connect } from './connection.js';
import { countsOf, type FinalUsage } from './final-usage.js';
import { mayCall } from './permissions.js';
import type { Preset, TurnRecord } from './preset.js';
import { describe, initialize, isSignedOut, openSession, promptOf } from './session.js';
import { AcpUpdates } from './updates.js';

/** What is stored with a session, for its next turn. */
type Memo = { context: number; cost: number };

export class AcpTurn implements RunningTurn {
  readonly outcome: Promise<TurnOutcome>;
  readonly mustBeKilled: boolean | undefined;
  private readonly agent: ClientConnection['agent'];
  private readonly updates: AcpUpdates;
  /** A price from the config wins over the cost that the agent reports. */
  private readonly hasPrice: boolean;
  /** The session's id, once the prompt is sent. Updates before that are the replay of earlier turns. */
  private prompted: string | undefined;
  private isCancelled = false;

  constructor(
    private readonly info: AgentInfo,
    private readonly preset: Preset,
    stdio: AgentStdio,
    private readonly spec: AgentSpec,
    private readonly recorder: Recorder,
  ) {
    this.mustBeKilled = preset.erasesTurns;
    this.hasPrice = priceFor(spec.model, spec.settings, spec.config) !== undefined;
    this.updates = new AcpUpdates(recorder, preset.metering, this.hasPrice);
    this.agent = connect(stdio, {
      onUpdate: ({ sessionId, update }) => sessionId === this.prompted && this.updates.receive(update),
      decide: (call) => {
        if (this.isCancelled) return 'cancelled';
        return mayCall(this.updates.asked(call), spec) ? 'allowed' : 'denied';
      },
    }).agent;
    this.outcome = this.run().catch((error: unknown) => this.rejectionOf(error));
  }

  cancel(): void {
    this.isCancelled = true;
    if (this.prompted) this.agent.notify('session/cancel', { sessionId: this.prompted }).catch(() => {});
  }

  private async run(): Promise<TurnOutcome> {
    const { agent, spec, preset, recorder, updates } = this;
    // The MCP SDK loads while the agent starts.
    const [{ agentCapabilities }] = await Promise.all([
      initialize(agent),
      spec.delegation && import('../external/mcp.js'),
    ]);
    const prompt = promptOf(spec.input, agentCapabilities);
    const servers = spec.delegation ? [await bridge(spec.delegation, spec.scratch)] : [];
    const sessionId = await openSession(agent, spec, preset.takesModel ? {} : spec, servers, agentCapabilities);
    const { context = preset.overheadTokens, cost = 0 } = (spec.session?.memo ?? {}) as Partial<Memo>;
    recorder.usage.context = context + estimateContent(spec.input);
    updates.sessionCost = cost;
    const memo = (): Memo => ({ context: recorder.usage.context, cost: updates.sessionCost });
    recorder.session({ id: sessionId, memo: memo() });
    // Reporting this step may pass the budget, which cancels the turn.
    updates.beginStep();
    if (this.isCancelled) return {};

    this.prompted = sessionId;
    const since = Date.now();
    let response: (PromptResponse & { usage?: FinalUsage | null }) | undefined;
    let record: TurnRecord | undefined;
    try {
      response = await agent.request('session/prompt', { sessionId, prompt });
      if (response.stopReason === 'end_turn')
        record = await preset.record?.(spec, sessionId, since, recorder.usage.context);
      return this.failureOf(record?.stopReason ?? response.stopReason) ?? {};
    } finally {
      if (preset.metering !== 'exact') this.correctUsage(response?.usage, record?.usage, updates.sessionCost - cost);
      const isEmpty = preset.erasesTurns && !response && !spec.session;
      recorder.session(isEmpty ? undefined : { id: sessionId, memo: memo() });
    }
  }

  private correctUsage(said: FinalUsage | null | undefined, recorded: TokenCounts | undefined, cost: number): void {
    const { recorder } = this;
    if (recorded?.inputTokens) {
      recorder.turnEnded(recorded);
    } else if (said?.inputTokens) {
      if (this.preset.metering === 'last-call') recorder.usage.setStep(countsOf(said));
      else recorder.turnEnded(countsOf(said));
    } else if (recorder.text || recorder.called) {
      recorder.usage.chargeEstimate();
      // At best, only the sum of input and output was known.
      recorder.usage.add({ ...NO_TOKENS, estimated: true });
    }
    if (cost > 0 && !this.hasPrice) recorder.usage.add({ ...NO_TOKENS, cost });
  }

  private failureOf(stopReason: PromptResponse['stopReason']): Failure | undefined {
    const { title } = this.info;
    switch (stopReason) {
      case 'max_tokens':
        return cutShort(title);
      case 'max_turn_requests':
        return outOfSteps(title);
      case 'refusal':
        return refused(title);
      case 'end_turn': {
        // Some agents also say this after a denied call, or when their model's stream broke.
        if (this.recorder.called && this.updates.lastCallFailed) return endedEarly(title, 'its last call failed');
        const brokeOff = this.preset.metering === 'each-call' && !this.recorder.usage.isCounted;
        return brokeOff ? endedEarly(title, 'its reply broke off') : undefined;
      }
      default:
        return endedEarly(title, String(stopReason));
    }
  }

  private rejectionOf(error: unknown): Failure {
    if (!(error instanceof RequestError)) throw error;
    const stop = stopCauseSchema.safeParse(this.preset.metering === 'exact' && error.data).data;
    if (stop && stop.stopReason !== 'error') return { ...stop, diagnostic: quote(stop.diagnostic) };
    if (stop) return modelFailure(this.info, stop.diagnostic);
    // Gemini CLI passes on the HTTP status as its code.
    const status = isSignedOut(error) ? 401 : error.code > 0 ? error.code : undefined;
    return modelFailure(this.info, describe(error), status);
  }
}
