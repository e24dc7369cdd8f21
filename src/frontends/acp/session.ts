import { isAbsolute } from 'node:path';
import * as acp from '@agentclientprotocol/sdk';
import type { FolderConfig } from '../../config/folder-config.js';
import type { Config } from '../../config/schema.js';
import type { RunBudget } from '../../contract/budget.js';
import { invalid, SubagentError } from '../../contract/errors.js';
import { hostsBeyond } from '../../contract/hosts.js';
import type { InputBlock } from '../../contract/message.js';
import { isWider } from '../../contract/policy.js';
import type { Task } from '../../contract/request.js';
import type { SubagentResult, SubagentStopReason } from '../../contract/result.js';
import type { Run, Runtime } from '../../contract/runtime.js';
import { tokensOf } from '../../contract/usage.js';
import { onAbort } from '../../util/abort.js';
import { toInput } from './content.js';
import { LiveUpdates } from './live-updates.js';
import { EditorServers } from './servers.js';
import { replay, textUpdate } from './updates.js';

export interface AcpOptions {
  loadFolderConfig(folder: string): Promise<FolderConfig>;
  openRuntime(config: Config): Promise<Runtime>;
  task: Pick<Task, 'agent' | 'persona' | 'instructions'>;
  /** For each session, with its subagents. */
  budget: RunBudget;
  isBackend: boolean;
}

export interface SessionRequest {
  cwd: string;
  mcpServers?: acp.McpServer[];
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
  private readonly updates: LiveUpdates;
  private turn: { cancel: AbortController; response: Promise<acp.PromptResponse> } | undefined;
  private sent: Promise<void> = Promise.resolve();

  private constructor(
    readonly id: string,
    private readonly runtime: Runtime,
    /** Until its first prompt is stored. */
    private unstarted: Run | undefined,
    private readonly folderConfig: FolderConfig,
    private readonly options: AcpOptions,
    private readonly client: acp.AgentContext,
  ) {
    this.child = `${id}-0`;
    const recipient = { id: this.child, cwd: folderConfig.config.cwd, isBackend: options.isBackend };
    // The editor is not shown a turn that someone starts from a terminal.
    this.updates = new LiveUpdates(runtime, { ...recipient, send: (update) => this.turn && this.send(update) });
  }

  static async open(request: SessionRequest, options: AcpOptions, client: acp.AgentContext): Promise<Session> {
    const { cwd, mcpServers = [], sessionId } = request;
    if (!isAbsolute(cwd)) throw invalid(`cwd: Expected an absolute path, not ${JSON.stringify(cwd)}.`);
    const folderConfig = await options.loadFolderConfig(cwd);
    const servers = new EditorServers(mcpServers, (text) => folderConfig.warnings.push(text));
    const runtime = await options.openRuntime(servers.addTo(folderConfig.config));
    try {
      if (sessionId !== undefined) {
        await checkResumable(runtime, sessionId, folderConfig);
        return new Session(sessionId, runtime, undefined, folderConfig, options, client);
      }
      runtime.plan({ ...options.task, prompt: 'A session', continuable: true });
      // Only their names are kept: a key may be in any argument, address, variable or header.
      const launch = { ...folderConfig.launch, editorServers: servers.names };
      const run = runtime.createRun({ budget: options.budget, launch });
      return new Session(run.id, runtime, run, folderConfig, options, client);
    } catch (error) {
      await runtime.suspend();
      throw error;
    }
  }

  async replay(): Promise<void> {
    const history = this.unstarted ? [] : await this.runtime.history(this.child);
    for (const update of replay(history, this.folderConfig.config.cwd)) this.send(update);
    await this.sent;
  }

  async prompt(blocks: acp.ContentBlock[]): Promise<acp.PromptResponse> {
    if (this.turn) throw invalid('This session is still answering a prompt; wait for it, or cancel it.');
    const cancel = new AbortController();
    this.turn = { cancel, response: this.answer(blocks.map(toInput), cancel.signal) };
    try {
      return await this.turn.response;
    } finally {
      this.turn = undefined;
    }
  }

  cancel(): void {
    this.turn?.cancel.abort();
  }

  async close(): Promise<void> {
    this.cancel();
    await Promise.allSettled([this.turn?.response]);
    await this.suspend();
  }

  suspend(): Promise<void> {
    return this.runtime.suspend();
  }

  private async answer(prompt: InputBlock[], cancelled: AbortSignal): Promise<acp.PromptResponse> {
    for (const warning of this.folderConfig.warnings.splice(0)) this.send(textUpdate(`${warning}\n\n`));
    const { result } = await this.begin(prompt);
    let stopping: Promise<void> | undefined;
    const forget = onAbort(cancelled, () => {
      // It fails only if the runtime is closing, which ends the turn too.
      stopping = this.stopAll(this.child).catch(() => {});
    });
    const ended = await result;
    forget();
    await stopping;
    this.updates.endTurn();
    await this.sent;
    return responseTo(ended, cancelled.aborted);
  }

  /** An interrupt spares background children, but an editor has no other way to stop them. */
  private async stopAll(id: string): Promise<void> {
    await this.runtime.interrupt(id);
    const open = (await this.runtime.listChildren(id)).filter(({ state }) => state !== 'ended');
    await Promise.all(open.map((child) => this.stopAll(child.id)));
  }

  private async begin(prompt: InputBlock[]): Promise<{ result: Promise<SubagentResult> }> {
    if (!this.unstarted) {
      // A lost connection may have left a turn open. The user has moved on, so it is stopped.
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

async function checkResumable(runtime: Runtime, sessionId: string, { config }: FolderConfig): Promise<void> {
  const [first] = await runtime.history(`${sessionId}-0`).catch((error) => {
    if (error instanceof SubagentError) return [];
    throw error;
  });
  if (first?.type !== 'descriptor' || first.descriptor.mode !== 'continuable')
    throw invalid(`There is no session ${JSON.stringify(sessionId)} in ${config.state}.`);
  if (first.descriptor.cwd !== config.cwd)
    throw invalid(`The session ${sessionId} works in ${first.descriptor.cwd}, not in ${config.cwd}; open it there.`);
  const { sandbox, network } = first.descriptor.profile.policy;
  if (isWider(sandbox, config.sandbox))
    throw invalid(`The session ${sessionId} has the sandbox ${sandbox}; start offshoot acp with --sandbox ${sandbox}.`);
  const beyond = hostsBeyond(config.network, network).join(',');
  if (beyond)
    throw invalid(`The session ${sessionId} may reach ${beyond}; start offshoot acp with --network for that.`);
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
