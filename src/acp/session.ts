import { isAbsolute } from 'node:path';
import * as acp from '@agentclientprotocol/sdk';
import type { Config } from '../config/schema.js';
import type { Workplace } from '../config/workplace.js';
import { onAbort } from '../contract/abort.js';
import type { RunBudget } from '../contract/budget.js';
import { invalid, SubagentError } from '../contract/errors.js';
import type { InputBlock } from '../contract/message.js';
import { isWider } from '../contract/policy.js';
import type { Task } from '../contract/request.js';
import type { SubagentResult, SubagentStopReason } from '../contract/result.js';
import type { Run, Runtime } from '../contract/runtime.js';
import { tokensOf } from '../contract/usage.js';
import { toInput, toMcpServers } from './content.js';
import { Narrator } from './narrator.js';
import { replay, said } from './updates.js';

export interface AcpOptions {
  workplaceIn(folder: string): Promise<Workplace>;
  openRuntime(config: Config): Promise<Runtime>;
  /** What each session's child is created with. */
  task: Pick<Task, 'agent' | 'persona'>;
  /** For each session, with its subagents. */
  budget: RunBudget;
  isBackend: boolean;
}

export interface Place {
  cwd: string;
  mcpServers?: acp.McpServer[];
  /** An earlier session, to carry on. */
  sessionId?: string;
}

const STOP_REASONS: Partial<Record<SubagentStopReason, acp.StopReason>> = {
  completed: 'end_turn',
  aborted: 'cancelled',
  'max-steps': 'max_turn_requests',
  'max-tokens': 'max_tokens',
  refusal: 'refusal',
};

/**
 * One continuable child. The session's id is that of its run, which exists before the first prompt does. It has a
 * runtime to itself, since each session names its own folder and MCP servers.
 */
export class Session {
  private readonly child: string;
  private readonly narrator: Narrator;
  private turn: AbortController | undefined;
  private sent: Promise<void> = Promise.resolve();

  private constructor(
    readonly id: string,
    private readonly runtime: Runtime,
    /** Until its first prompt is stored. */
    private unstarted: Run | undefined,
    private readonly workplace: Workplace,
    private readonly options: AcpOptions,
    private readonly client: acp.AgentContext,
  ) {
    this.child = `${id}-0`;
    const audience = { id: this.child, cwd: workplace.config.cwd, isBackend: options.isBackend };
    this.narrator = new Narrator(runtime, { ...audience, send: (update) => this.send(update) });
  }

  static async open(place: Place, options: AcpOptions, client: acp.AgentContext): Promise<Session> {
    const { cwd, mcpServers = [], sessionId } = place;
    if (!isAbsolute(cwd)) throw invalid(`cwd: Expected an absolute path, not ${JSON.stringify(cwd)}.`);
    const workplace = await options.workplaceIn(cwd);
    const { config, launch } = workplace;
    const runtime = await options.openRuntime({
      ...config,
      mcpServers: { ...config.mcpServers, ...toMcpServers(mcpServers) },
    });
    try {
      if (sessionId !== undefined) {
        await checkResumable(runtime, sessionId, workplace);
        return new Session(sessionId, runtime, undefined, workplace, options, client);
      }
      runtime.plan({ ...options.task, prompt: 'A session', continuable: true });
      const run = runtime.createRun({ budget: options.budget, launch });
      return new Session(run.id, runtime, run, workplace, options, client);
    } catch (error) {
      await runtime.suspend();
      throw error;
    }
  }

  async replay(): Promise<void> {
    const history = this.unstarted ? [] : await this.runtime.history(this.child);
    for (const update of replay(history, this.workplace.config.cwd)) this.send(update);
    await this.sent;
  }

  async prompt(blocks: acp.ContentBlock[]): Promise<acp.PromptResponse> {
    if (this.turn) throw invalid('This session is still answering a prompt; wait for it, or cancel it.');
    const prompt = blocks.map(toInput);
    const turn = new AbortController();
    this.turn = turn;
    try {
      for (const warning of this.workplace.warnings.splice(0)) this.send(said(`${warning}\n\n`));
      const { result } = await this.begin(prompt);
      // It fails only if the runtime is closing, which ends the turn too.
      onAbort(turn.signal, () => void this.runtime.interrupt(this.child).catch(() => {}));
      const ended = await result;
      this.narrator.endTurn();
      await this.sent;
      return responseTo(ended, turn.signal.aborted);
    } finally {
      this.turn = undefined;
    }
  }

  cancel(): void {
    this.turn?.abort();
  }

  suspend(): Promise<void> {
    return this.runtime.suspend();
  }

  private async begin(prompt: InputBlock[]): Promise<{ result: Promise<SubagentResult> }> {
    if (!this.unstarted) {
      // A turn that a lost connection left open is not what the user is asking for now.
      await this.runtime.interrupt(this.child);
      return this.runtime.followup(this.child, prompt);
    }
    const handle = await this.unstarted.startContinuable(undefined, { ...this.options.task, prompt });
    this.unstarted = undefined;
    return handle;
  }

  private send(update: acp.SessionUpdate): void {
    // A connection that has closed is noticed elsewhere.
    this.sent = this.client.notify('session/update', { sessionId: this.id, update }).catch(() => {});
  }
}

async function checkResumable(runtime: Runtime, sessionId: string, { config }: Workplace): Promise<void> {
  const [first] = await runtime.history(`${sessionId}-0`).catch((error) => {
    if (error instanceof SubagentError) return [];
    throw error;
  });
  if (first?.type !== 'descriptor' || first.descriptor.mode !== 'continuable')
    throw invalid(`There is no session ${JSON.stringify(sessionId)} in ${config.state}.`);
  const { sandbox } = first.descriptor.profile.policy;
  if (isWider(sandbox, config.sandbox))
    throw invalid(`The session ${sessionId} has the sandbox ${sandbox}; start offshoot acp with --sandbox ${sandbox}.`);
}

function responseTo(result: SubagentResult, isCancelled: boolean): acp.PromptResponse {
  const { diagnostic, treeUsage } = result;
  const stopReason = isCancelled ? 'cancelled' : STOP_REASONS[result.stopReason];
  if (!stopReason) throw new acp.RequestError(-32603, diagnostic ?? '', { stopReason: result.stopReason, diagnostic });
  const { inputTokens, outputTokens, cachedTokens: cachedReadTokens } = treeUsage;
  // The SDK types `usage` only as unstable.
  return {
    stopReason,
    ...{ usage: { inputTokens, outputTokens, cachedReadTokens, totalTokens: tokensOf(treeUsage) } },
  };
}
