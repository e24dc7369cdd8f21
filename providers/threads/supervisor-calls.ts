import type { ToolCall, ToolOutput, ToolResult } from '../../src/contract/message.js';
import { networkOf } from '../../src/contract/network.js';
import type { Turn } from '../../src/contract/provider.js';
import { failedCall, type Workspace } from '../../src/workspace/workspace.js';

interface Started {
  name: string;
  waitsForChildren: boolean;
  result: Promise<ToolResult>;
}

/** Runs the calls that need a process or the runtime: commands, MCP calls and delegation. They outlive a lost host. */
export class SupervisorCalls {
  private readonly started = new Map<string, Started>();
  private finishing: Promise<ToolResult[]> | undefined;

  constructor(
    private readonly turn: Turn,
    private readonly workspace: Workspace,
  ) {}

  start(calls: ToolCall[]): void {
    const { turn } = this;
    for (const call of calls) {
      const { id: callId, name } = call;
      if (turn.signal.aborted || this.started.has(callId)) continue;
      const tool = turn.descriptor.profile.tools.find((each) => each.name === name);
      const result = (tool ? turn.call(call) : this.inWorkspace(call)).then((output) => {
        const result = { callId, name, ...output };
        turn.report({ type: 'tool-result', result });
        return result;
      });
      this.started.set(callId, { name, waitsForChildren: tool?.waits ?? false, result });
    }
  }

  /** As `turn.consult`, once the tools that are objects have had their say. It stores the results that it gives. */
  async consult(calls: ToolCall[], wantedInThread: string[], over: AbortSignal): Promise<ToolResult[] | undefined> {
    const { turn, workspace } = this;
    const { cwd, signal, descriptor } = turn;
    const context = { cwd, signal, childId: descriptor.id, context: descriptor.context };
    const wanted = [...wantedInThread];
    const failed: ToolResult[] = [];
    for (const call of calls) {
      try {
        if (await workspace.objects.wantsApproval(call, context)) wanted.push(call.id);
      } catch (error) {
        failed.push({ callId: call.id, name: call.name, ...failedCall(error) });
      }
    }
    const rest = calls.filter(({ id }) => !failed.some(({ callId }) => callId === id));
    const settled = over.aborted ? undefined : turn.consult(rest, wanted);
    const results = settled && [...failed, ...settled];
    for (const result of results ?? []) turn.report({ type: 'tool-result', result });
    return results;
  }

  /** Waits for all that were started. The child gives up its slot once it waits only for its children. */
  finish(): Promise<ToolResult[]> {
    this.finishing ??= (async () => {
      const all = [...this.started.values()];
      await Promise.all(all.flatMap(({ waitsForChildren, result }) => (waitsForChildren ? [] : result)));
      const results = await this.turn.wait(Promise.all(all.map(({ result }) => result)));
      this.started.clear();
      this.finishing = undefined;
      return results;
    })();
    return this.finishing;
  }

  /** A command that was stopped says what it changed only once it has ended. */
  async commandsEnded(): Promise<void> {
    for (const { name, result } of this.started.values()) if (name === 'bash') await result;
  }

  private inWorkspace(call: ToolCall): Promise<ToolOutput> {
    const { cwd, env, signal, report, descriptor } = this.turn;
    const { id: childId, run, isolation, profile, context } = descriptor;
    return this.workspace.call(call, {
      childId,
      run,
      context,
      cwd,
      env,
      signal,
      sandbox: profile.policy.sandbox,
      network: networkOf(profile.policy, (use) => report({ type: 'network', use })),
      watcher: isolation ? undefined : { childId, changed: (artifact) => report({ type: 'artifact', artifact }) },
    });
  }
}
