import { type Deferred, deferred } from '../../src/contract/deferred.js';
import { messageOf } from '../../src/contract/errors.js';
import { argumentsOf, type ToolCall, type ToolOutput, type ToolResult } from '../../src/contract/message.js';
import type { FileRules } from '../../src/contract/policy.js';
import type { Tool } from '../../src/contract/tool.js';
import type { Assignment, FromThread, ToAgent, Toolbox } from '../protocol.js';
import type { Guard } from './guard.js';
import type { Agent } from './loop.js';
import { toContent } from './output.js';
import { runUserTool } from './user-tools.js';

export interface Equipment {
  post(...messages: FromThread[]): void;
  rules: FileRules;
  tools: Tool[];
  guard: Guard | undefined;
}

let fileTools: typeof import('../tools/index.js') | undefined;

/** One child on this thread: its model is the host's, its log the supervisor's, and its tools are here or there. */
export class ThreadAgent implements Agent {
  /** Resolves once the host has stopped the child and no tool of it is running. */
  readonly stopped: Promise<'stopped'>;
  private readonly idle = deferred<'stopped'>();
  /** Made only for a tool that looks at its signal, since that costs more than many a tool. */
  private controller: AbortController | undefined;
  private isStopped = false;
  private readonly answers = new Map<string, Deferred<ToolOutput | undefined>>();
  private calls: Deferred<ToolCall[]> | undefined;
  private running = 0;
  /** A step's last result travels with whatever the loop says next. */
  readonly unsent: FromThread[] = [];

  constructor(
    private readonly assignment: Assignment,
    private readonly toolbox: Toolbox,
    private readonly equipment: Equipment,
  ) {
    this.stopped = this.idle.promise;
  }

  receive(message: ToAgent): void {
    if (message.type === 'calls') this.calls?.resolve(message.calls);
    else if (message.type === 'answer') this.answers.get(message.callId)?.resolve(message.output);
    else {
      this.isStopped = true;
      this.controller?.abort();
      if (this.running === 0) this.idle.resolve('stopped');
    }
  }

  step(): Promise<ToolCall[]> {
    this.calls = deferred();
    this.answers.clear();
    this.post({ type: 'step', clean: this.equipment.guard?.isUntouched ?? true });
    return this.calls.promise;
  }

  endsTurn({ name }: ToolCall): boolean {
    return this.toolbox.endsTurn.includes(name);
  }

  log(result: ToolResult): void {
    if (!this.isStopped) this.unsent.push({ type: 'result', result });
    if (this.running > 0 || this.answers.size > 0) this.post();
  }

  async run(call: ToolCall): Promise<ToolOutput | undefined> {
    if (this.toolbox.remote.includes(call.name)) {
      const answer = deferred<ToolOutput | undefined>();
      this.answers.set(call.id, answer);
      this.post({ type: 'call', call });
      return answer.promise;
    }
    if (this.unsent.length > 0) this.post();
    this.running++;
    try {
      return { content: toContent(await this.execute(call)) };
    } catch (error) {
      return { content: toContent(messageOf(error)), isError: true };
    } finally {
      if (--this.running === 0 && this.isStopped) this.idle.resolve('stopped');
    }
  }

  private async execute(call: ToolCall): Promise<unknown> {
    const { files, user, remote, sandbox } = this.toolbox;
    const { childId, cwd, context, memoryMb } = this.assignment;
    const { rules, tools, guard } = this.equipment;
    if (files.includes(call.name)) {
      fileTools ??= await import('../tools/index.js');
      const changed = (path: string): void =>
        this.post({ type: 'event', event: { type: 'artifact', artifact: { type: 'file', path } } });
      return fileTools.runFileTool(call.name, argumentsOf(call), { cwd, sandbox, rules, changed });
    }
    const tool = user.includes(call.name) ? tools.find(({ name }) => name === call.name) : undefined;
    if (!tool)
      throw new Error(
        `There is no tool named "${call.name}". Yours are: ${[...files, ...user, ...remote].join(', ') || 'none'}.`,
      );
    const args = argumentsOf(call);
    guard?.enter(memoryMb);
    const signal = (): AbortSignal => this.signal;
    try {
      return await runUserTool(tool, args, {
        cwd,
        childId,
        context,
        get signal() {
          return signal();
        },
      });
    } finally {
      guard?.leave();
    }
  }

  private get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.isStopped) this.controller.abort();
    return this.controller.signal;
  }

  /** After a stop, the port may soon speak for another child. */
  private post(...messages: FromThread[]): void {
    if (!this.isStopped) this.equipment.post(...this.unsent.splice(0), ...messages);
  }
}
