import { Denied, Unreadable } from '../../src/contract/errors.js';
import { argumentsOf, type ToolCall, type ToolOutput } from '../../src/contract/message.js';
import type { FileRules } from '../../src/contract/policy.js';
import type { ToolContext } from '../../src/contract/tool.js';
import type { ToolNames, ToolScope } from '../../src/pool/protocol.js';
import { attempt, messageOf } from '../../src/util/errors.js';
import { toContent } from '../../src/workspace/tools/content.js';
import type { LoopTools } from './loop.js';
import type { Outbox } from './outbox.js';
import type { UserCode } from './user-code/index.js';

/** Makes its `AbortSignal` only for a tool that looks at it, since that costs more than many a tool. */
export class StopSignal {
  isAborted = false;
  private controller: AbortController | undefined;

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.isAborted) this.controller.abort();
    return this.controller.signal;
  }

  abort(): void {
    this.isAborted = true;
    this.controller?.abort();
  }
}

interface Surroundings {
  outbox: Outbox;
  stop: StopSignal;
  rules: FileRules;
  userCode: UserCode | undefined;
}

/** A child lacks one of these only if its sandbox or its filter withholds it. */
const BUILT_IN = /^(bash|glob|grep|(read|write|edit)_file)$/;

let fileTools: typeof import('../tools/index.js') | undefined;

/** Runs one child's file tools and the user's own, and tells the host of everything else. */
export class ThreadTools implements LoopTools {
  private running = 0;

  constructor(
    private readonly names: ToolNames,
    private readonly scope: ToolScope | undefined,
    private readonly thread: Surroundings,
  ) {}

  runsInSupervisor(name: string): boolean {
    return this.names.supervisor.includes(name);
  }

  endsTurn(name: string): boolean {
    return this.names.endsTurn.includes(name);
  }

  kindOf(name: string): 'read' | 'delegation' | undefined {
    if (this.names.reads.includes(name)) return 'read';
    return this.names.delegation.includes(name) ? 'delegation' : undefined;
  }

  start(calls: ToolCall[]): void {
    this.thread.outbox.send({ type: 'start', calls });
  }

  /** The last result travels with the loop's outcome. Any other goes at once, since a later call may crash. */
  log({ id, name }: ToolCall, output: ToolOutput): void {
    const { outbox } = this.thread;
    outbox.add({ type: 'event', event: { type: 'tool-result', result: { callId: id, name, ...output } } });
    if (this.running > 0) outbox.flush();
  }

  async run(call: ToolCall): Promise<ToolOutput> {
    this.running++;
    try {
      return await this.execute(call);
    } catch (error) {
      const isRefused = error instanceof Denied || error instanceof Unreadable;
      const unread = isRefused && this.kindOf(call.name) === 'read' && attempt(() => argumentsOf(call).path);
      return {
        content: toContent(messageOf(error)),
        isError: true,
        ...(error instanceof Denied && { denied: true }),
        ...(typeof unread === 'string' && { unread }),
      };
    } finally {
      this.running--;
    }
  }

  /** The ids of the calls whose tools want a person's approval. A call that its tool cannot judge fails, and so never runs. */
  async wantingApproval(calls: ToolCall[]): Promise<string[]> {
    const { userCode } = this.thread;
    const wanted: string[] = [];
    for (const call of calls) {
      try {
        const tool = userCode?.find((this.scope as ToolScope).modules, call.name);
        if (tool && (await userCode?.wantsApproval(tool, argumentsOf(call), this.context))) wanted.push(call.id);
      } catch (error) {
        this.log(call, { content: toContent(messageOf(error)), isError: true });
      }
    }
    return wanted;
  }

  private async execute(call: ToolCall): Promise<ToolOutput> {
    const { files, user, supervisor } = this.names;
    const { cwd, sandbox, modules, protectedFolders } = this.scope as ToolScope;
    const { outbox, stop, rules, userCode } = this.thread;
    if (files.includes(call.name)) {
      fileTools ??= await import('../tools/index.js');
      const changed = (path: string): void => {
        if (protectedFolders?.length) outbox.add({ type: 'event', event: { type: 'wrote', path } });
        outbox.send({ type: 'event', event: { type: 'artifact', artifact: { type: 'file', path } } });
      };
      const scope = { cwd, sandbox, rules, protectedFolders, changed, stop };
      const output = await fileTools.runFileTool(call.name, argumentsOf(call), scope);
      return typeof output === 'string' ? { content: toContent(output) } : output;
    }
    const tool = user.includes(call.name) ? userCode?.find(modules, call.name) : undefined;
    if (!tool) {
      const known = [...files, ...user, ...supervisor].join(', ') || 'none';
      const Failure = BUILT_IN.test(call.name) ? Denied : Error;
      throw new Failure(`There is no tool named "${call.name}". Yours are: ${known}.`);
    }
    return { content: toContent(await userCode?.run(tool, argumentsOf(call), this.context)) };
  }

  private get context(): ToolContext {
    const { childId, cwd, context } = this.scope as ToolScope;
    const { stop } = this.thread;
    return {
      cwd,
      childId,
      context,
      get signal() {
        return stop.signal;
      },
    };
  }
}
